"""`kgzoo data`."""

from typing import Any

import click

import kgzoo
from kgzoo_cli.flags import ReadingCommand, json_flag
from kgzoo_cli.output import echo_json, echo_table


@click.group()
def data() -> None:
    """Look at data, or split it."""


@data.command(cls=ReadingCommand)
@click.argument("source", type=click.Path())
@click.option("--equal-labels", metavar="same|different", help="For two domains, as in train.")
@json_flag
def stats(source: str, as_json: bool, **reader_options: Any) -> None:
    """Count the entities, relations and facts in a file or folder."""
    dataset = kgzoo.load_data(source, **reader_options)
    counts = dataset.stats()
    if as_json:
        echo_json(counts)
        return
    click.echo(f"{counts['entities']:,} entities, {counts['relations']:,} relations")
    if dataset.domains:
        click.echo(dataset.domains)
    click.echo()
    rows = [
        (split, counts["facts"][split], arities.get("2", 0), max(map(int, arities)))
        for split, arities in counts["arities"].items()
    ]
    echo_table(["split", "facts", "binary", "highest arity"], rows)


@data.command(cls=ReadingCommand)
@click.argument("source", type=click.Path())
@click.option("--size", type=int, required=True, help="Entities drawn for each domain.")
@click.option(
    "--overlap", default=0.0, show_default=True, help="The fraction of them that is in both."
)
@click.option("--seed", default=0, show_default=True)
@click.option("--out", metavar="DIR", required=True, help="Folder for the five files.")
@click.option("--overwrite", is_flag=True, help="Replace the files at --out.")
@json_flag
def domains(source: str, out: str, as_json: bool, **options: Any) -> None:
    """Cut two domains out of one graph, and hold out the links between them."""
    counts = kgzoo.split_domains(source, out, **options)
    if as_json:
        echo_json(counts)
        return
    echo_table(
        ["file", "facts"], [(f"{name}.tsv", facts) for name, facts in counts["facts"].items()]
    )
