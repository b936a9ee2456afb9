"""What a graph's owner asks: `links`, `audit` and `duplicates`."""

from typing import Any

import click

import kgzoo
from kgzoo_cli.flags import listing_command
from kgzoo_cli.output import deliver, explain_probability


@listing_command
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


@listing_command
def audit(run: str, device: str, top: int, **output: Any) -> None:
    """List the facts most likely to be wrong, with reasons and corrections."""
    table = kgzoo.load(run, device=device).audit(top=top)
    explain_probability("that the fact is wrong, if one in a hundred is")
    deliver(table, **output)


@listing_command
def duplicates(run: str, device: str, top: int, **output: Any) -> None:
    """List pairs of entities that are probably the same."""
    table = kgzoo.load(run, device=device).duplicates(top=top)
    explain_probability("that the two are the same, if one entity in a hundred has a double")
    deliver(table, **output)
