"""What a graph's owner asks: `links`, `audit` and `duplicates`."""

from collections.abc import Callable
from typing import Any

import click

import kgzoo
from kgzoo_cli.flags import device_flag, json_flag, out_flag, overwrite_flag, run_argument, top_flag
from kgzoo_cli.output import deliver, explain_probability


def _listing(command: Callable[..., None]) -> click.Command:
    for flag in json_flag, device_flag, overwrite_flag, out_flag, top_flag, run_argument:
        command = flag(command)
    return click.command()(command)


@_listing
@click.option("--relation", metavar="LABEL", help="Only facts of this relation.")
@click.option("--by-score", is_flag=True, help="Between two graphs, rank by the run's scorer.")
@click.option("--relation-pairs", metavar="FILE", help="Relations of two graphs that correspond.")
def links(
    run: str, device: str, out: str | None, overwrite: bool, as_json: bool, **options: Any
) -> None:
    """List the most likely missing facts of a graph, or links between two."""
    loaded = kgzoo.load(run, device=device)
    table = loaded.links(**options)
    if "probability" in table and not loaded.dataset.domains:
        explain_probability("that the fact is true, if the graph lacks a tenth of its facts")
    deliver(table, out, overwrite, as_json)


@_listing
def audit(run: str, device: str, top: int, **output: Any) -> None:
    """List the facts most likely to be wrong, with reasons and corrections."""
    table = kgzoo.load(run, device=device).audit(top=top)
    explain_probability("that the fact is wrong, if one in a hundred is")
    deliver(table, **output)


@_listing
def duplicates(run: str, device: str, top: int, **output: Any) -> None:
    """List pairs of entities that are probably the same."""
    table = kgzoo.load(run, device=device).duplicates(top=top)
    explain_probability("that the two are the same, if one entity in a hundred has a double")
    deliver(table, **output)
