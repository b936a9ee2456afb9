"""The commands that turn a run into a file: `export` and `report`."""

from typing import Any

import click

import kgzoo
from kgzoo_cli.flags import (
    candidates_flag,
    device_flag,
    filter_flag,
    overwrite_flag,
    run_argument,
    shared_flag,
    slots_flag,
)
from kgzoo_cli.output import printable


@click.command()
@run_argument
@click.option("--out", metavar="FILE", required=True, help="An .npz, .parquet, .tsv or .csv file.")
@shared_flag("what", "What a table holds; npz holds both.")
@click.option("--tangent", is_flag=True, help="On a manifold: tangent vectors in place of points.")
@overwrite_flag
def export(run: str, out: str, **options: Any) -> None:
    """Write the vectors with their labels."""
    kgzoo.load(run, device="cpu").export(out, **options)
    click.echo(f"Wrote {printable(out)}")


@click.command()
@run_argument
@click.option("--out", metavar="FILE.html", required=True)
@click.option("--split", type=click.Choice(kgzoo.SPLITS), help="[default: test, or else valid]")
@click.option(
    "--flaws/--no-flaws",
    default=True,
    help="List likely missing, wrong and doubled facts.  [default: yes]",
)
@slots_flag
@filter_flag
@candidates_flag
@overwrite_flag
@device_flag
def report(run: str, out: str, device: str, **options: Any) -> None:
    """Write one page with the metrics, the graph's likely flaws and a map of the entities."""
    kgzoo.load(run, device=device).report(out, **options)
    click.echo(f"Wrote {printable(out)}")
