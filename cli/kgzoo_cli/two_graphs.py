"""`kgzoo matches`, for a run on two domains."""

from typing import Any

import click

import kgzoo
from kgzoo_cli.flags import device_flag, json_flag, run_argument, shared_flag, top_flag
from kgzoo_cli.output import echo_frame


@click.command()
@run_argument
@top_flag
@shared_flag("epsilon", "Weight of the plan's entropy, as a share of the mean cost.")
@device_flag
@json_flag
def matches(run: str, device: str, as_json: bool, **options: Any) -> None:
    """List the entities of two domains that the transport plan pairs."""
    echo_frame(kgzoo.load(run, device=device).matches(**options), as_json)
