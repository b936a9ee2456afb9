"""`kgzoo tune`."""

from typing import Any

import click

import kgzoo
from kgzoo_cli.flags import (
    TrainingCommand,
    config_flag,
    device_flag,
    json_flag,
    overwrite_flag,
    shared_flag,
)
from kgzoo_cli.output import echo_frame, echo_json, shell_command
from kgzoo_cli.sources import GRAPH_FLAGS, source_flags, take_source


@click.command(cls=TrainingCommand)
@source_flags
@click.option(
    "--search",
    multiple=True,
    metavar="NAME[=VALUES]",
    help="An option or component to vary, over A,B,C or LOW..HIGH or else its usual range. May be "
    "repeated.  [default: every option that has a usual range]",
)
@shared_flag("trials", "Settings to try.")
@click.option("--grid", is_flag=True, help="Try every combination instead, and prune none.")
@click.option("--seeds", default=1, show_default=True, help="Trainings for each setting.")
@click.option("--out", metavar="DIR", required=True, help="Folder for the trials and best.toml.")
@overwrite_flag
@click.option("--resume", is_flag=True, help="Take up the search at --out; --trials may grow.")
@config_flag
@device_flag
@json_flag
def tune(search: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Search for good settings on the validation facts, and write them as a config."""
    words = [
        x for name in ("data", *GRAPH_FLAGS) if options[name] for x in (f"--{name}", options[name])
    ]
    words += [
        x
        for name in ("names", "types", "numbers")
        for own in options[name]
        for x in (f"--{name}", own)
    ]
    source, _ = take_source(options)
    space: dict[str, str | None] = {}
    for name, equals, values in (text.partition("=") for text in search):
        if (name := name.strip().removeprefix("--").replace("_", "-")) in space:
            raise kgzoo.KgzooError(f"--search names {name} twice; list its values as A,B,C")
        space[name] = values if equals else None
    result = kgzoo.tune(source, space, **options)
    table = result.table
    if as_json:
        trials = table.astype(object).where(table.notna(), None).to_dict("records")
        echo_json({"best": result.best, "trials": trials})
        return
    figures = [
        "" if state != "done" else f"{mean:.4f} ± {sd:.4f}" if seeds > 1 else f"{mean:.4f}"
        for mean, sd, seeds, state in table[["mean", "sd", "seeds", "state"]].itertuples(
            index=False
        )
    ]
    shown = table.drop(columns=["mean", "sd", "seeds", "state"]).map(
        lambda x: "" if x is None else str(x)
    )
    metric = result.best.get("validate_by", "mrr")
    echo_frame(shown.assign(**{f"valid {metric}": figures}, state=table["state"]))
    command = shell_command(["kgzoo", "train", *words, "--config", f"{result.path}/best.toml"])
    click.echo(f"\nTry this, or for a final fit add --train-on train+valid:\n  {command}")
