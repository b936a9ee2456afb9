"""`kgzoo train`."""

from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import click

import kgzoo
from kgzoo_cli.flags import TrainingCommand, config_flag, device_flag, overwrite_flag
from kgzoo_cli.launch import is_one_of_several, is_silent
from kgzoo_cli.output import echo_evaluation, printable, shell_command
from kgzoo_cli.sources import source_flags, take_source


@click.command(cls=TrainingCommand)
@source_flags
@click.option("--out", metavar="RUN", help="Folder for the run.  [default: a new one under runs/]")
@overwrite_flag
@click.option("--resume", is_flag=True, help="Take up the training at --out from its checkpoint.")
@click.option(
    "--continue", "continue_from", metavar="RUN", help="Add --data to this run, and train it on."
)
@config_flag
@device_flag
def train(out: str | None, **options: Any) -> None:
    """Train a model, save it and print its head and tail metrics."""
    data, name = take_source(options)
    run = _train(data, out, Path("runs", name), options)
    if not is_silent():
        place = printable(str(run.path))
        click.echo(f"Saved the weights of epoch {run.history.kept_epoch} at {place}\n", err=True)

    split = run.dataset.measured_split
    result = run.evaluate(split=split, slots=("head", "tail")) if split else None
    if is_silent():
        return
    if result:
        echo_evaluation(result)
    else:
        click.echo("No test or validation facts, so no metrics.")
    click.echo(f"\nTry:\n  {_example(run, split or 'train')}")


def _train(data: Any, out: str | None, usual: Path, options: dict[str, Any]) -> "kgzoo.Run":
    taken = list(takewhile(kgzoo.free_name(usual).__ne__, kgzoo.numbered_names(usual)))
    free = islice(kgzoo.numbered_names(usual), len(taken), None)
    folder = Path(out) if out else taken[-1] if options["resume"] and taken else next(free)
    while True:
        try:
            return kgzoo.train(data, out=folder, distributed=is_one_of_several(), **options)
        except kgzoo.FolderInUse:
            if out or options["resume"]:
                raise
            folder = kgzoo.free_name(next(free))  # another training began at the same moment
        except KeyboardInterrupt:
            if (folder / "unfinished").exists():
                command = shell_command(["kgzoo", "train", "--resume", "--out", str(folder)])
                click.echo(f"\nTo go on from the last checkpoint: {command}", err=True)
            raise


def _example(run: "kgzoo.Run", split: str) -> str:
    """A `predict` command for the tail of one fact, a qualified one if there is any; for two
    domains, the `links` command."""
    if run.dataset.domains:
        return shell_command(["kgzoo", "links", str(run.path)])
    facts = run.dataset.splits[split]
    ((head, relation, _, *pairs),) = run.dataset.vocabulary.decode(
        facts[facts.widths.clamp(max=1).argmax()[None]]
    )
    words = [
        "kgzoo",
        "predict",
        str(run.path),
        "--head",
        head,
        "--relation",
        relation,
        "--tail",
        "?",
    ]
    for role, value in zip(pairs[::2], pairs[1::2], strict=True):
        words += "--qualifier", f"{role}={value}"
    is_news = split == "test" and split not in run.dataset.held_out
    return shell_command(words if is_news else [*words, "--include-known"])
