"""`kgzoo plugins`."""

import click

import kgzoo
from kgzoo_cli.flags import json_flag
from kgzoo_cli.output import echo_json, echo_table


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
