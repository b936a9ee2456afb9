"""`kgzoo evaluate` and `kgzoo compare`."""

from typing import Any

import click

import kgzoo
from kgzoo_cli.flags import (
    ReadingCommand,
    candidates_flag,
    device_flag,
    filter_flag,
    json_flag,
    run_argument,
    shared_flag,
    slots_flag,
)
from kgzoo_cli.launch import is_one_of_several, is_silent
from kgzoo_cli.output import echo_evaluation, echo_frame, echo_json, records
from kgzoo_cli.sources import open_run, other_graph_flags


@click.command(cls=ReadingCommand)
@run_argument
@click.option("--data", metavar="SOURCE", help="Other facts to rank.  [default: the run's own]")
@click.option("--split", type=click.Choice(kgzoo.SPLITS), default="test", show_default=True)
@click.option(
    "--pairs",
    metavar="FILE",
    help="On two domains: rank held-out pairs of entities that are the same.",
)
@other_graph_flags
@slots_flag
@filter_flag
@candidates_flag
@shared_flag("ties", "Whether a candidate that ties with the answer counts half or in full.")
@click.option(
    "--by", type=click.Choice(["arity", "relation"]), multiple=True, help="Add a breakdown."
)
@click.option(
    "--control/--no-control",
    default=True,
    help="On two domains: also rank by counting.  [default: yes]",
)
@shared_flag("memory_mb", "Memory for scores.")
@device_flag
@json_flag
def evaluate(run: str, by: tuple[str, ...], device: str, as_json: bool, **options: Any) -> None:
    """Rank the answers of a split among all candidates."""
    loaded = open_run(run, options, device=device, distributed=is_one_of_several())
    result = loaded.evaluate(**options)
    if is_silent():
        return
    if as_json:
        echo_json(result.to_dict())
    else:
        echo_evaluation(result, by)


@click.command()
@click.argument("runs", nargs=-1, required=True, type=click.Path())
@click.option("--data", metavar="SOURCE", help="Facts for all to rank.  [default: the runs' own]")
@click.option("--split", type=click.Choice(kgzoo.SPLITS), default="test", show_default=True)
@click.option("--slots", default="head,tail", show_default=True, help="Slots to rank.")
@filter_flag
@device_flag
@json_flag
def compare(runs: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Show how runs differ in settings and, with a confidence interval, in metrics."""
    result = kgzoo.compare(*runs, **options)
    if as_json:
        tables = {"settings": result.settings.to_dict("index"), "metrics": records(result.metrics)}
        echo_json(tables | {"protocol": result.protocol, "caveats": result.caveats})
        return
    if len(result.settings):
        echo_frame(result.settings.map(lambda x: "" if x is None else str(x)).reset_index())
    else:
        click.echo("The runs have the same settings.")
    protocol = result.protocol
    click.echo(
        f"\nRanks of {', '.join(protocol['slots'])} on the {protocol['split']} split, under the "
        f"{protocol['filter']!r} filter.\nA difference is from the first run, with its 95% "
        "confidence interval.\n"
    )
    echo_frame(result.metrics)
    for caveat in result.caveats:
        click.echo(f"\n{caveat}")
