"""`kgzoo evaluate`."""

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
from kgzoo_cli.output import echo_evaluation, echo_json
from kgzoo_cli.sources import open_run, other_graph_flags


@click.command(cls=ReadingCommand)
@run_argument
@click.option("--data", metavar="SOURCE", help="Other facts to rank.  [default: the run's own]")
@click.option("--split", type=click.Choice(kgzoo.SPLITS), default="test", show_default=True)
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
