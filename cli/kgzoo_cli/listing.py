"""The commands that describe what is there: `data stats` and `plugins`."""

from typing import Any

import click

import kgzoo
from kgzoo_cli.flags import ReadingCommand, json_flag
from kgzoo_cli.output import echo_json, echo_table


@click.group()
def data() -> None:
    """Look at data."""


@data.command(cls=ReadingCommand)
@click.argument("source", type=click.Path())
@json_flag
def stats(source: str, as_json: bool, **reader_options: Any) -> None:
    """Count the entities, relations and facts in a file or folder."""
    counts = kgzoo.load_data(source, **reader_options).stats()
    if as_json:
        echo_json(counts)
        return
    click.echo(f"{counts['entities']:,} entities, {counts['relations']:,} relations\n")
    rows = [
        (split, counts["facts"][split], arities.get("2", 0), max(map(int, arities)))
        for split, arities in counts["arities"].items()
    ]
    echo_table(["split", "facts", "binary", "highest arity"], rows)


@click.command()
@json_flag
def plugins(as_json: bool) -> None:
    """List the installed components."""
    columns = ["kind", "name", "summary"]
    rows = [(part.kind, part.name, part.summary) for part in kgzoo.components()]
    if as_json:
        echo_json([dict(zip(columns, row, strict=True)) for row in rows])
    else:
        echo_table(columns, rows)
