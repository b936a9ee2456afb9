"""`kgzoo matches`, for a run on two domains."""

from typing import Any

import click

import kgzoo
from kgzoo_cli.flags import listing_command
from kgzoo_cli.output import deliver


@listing_command
@click.option("--relations", is_flag=True, help="List the relations that correspond instead.")
@click.option(
    "--epsilon", type=float, help="Match by a transport plan, whose entropy has this weight."
)
def matches(
    run: str, device: str, out: str | None, overwrite: bool, as_json: bool, **options: Any
) -> None:
    """List the entities of two domains that are probably the same."""
    deliver(kgzoo.load(run, device=device).matches(**options), out, overwrite, as_json)
