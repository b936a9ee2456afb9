"""The commands for a run on two domains: `links` and `matches`."""

from typing import Any

import click

import kgzoo
from kgzoo_cli.flags import device_flag, json_flag, run_argument, shared_flag
from kgzoo_cli.output import echo_frame

_top_flag = click.option("--top", default=20, show_default=True, help="How many to list.")


@click.command()
@run_argument
@click.option("--relation", metavar="LABEL", help="Only links of this relation.")
@_top_flag
@device_flag
@json_flag
def links(run: str, device: str, as_json: bool, **options: Any) -> None:
    """List the most likely links between two domains."""
    echo_frame(kgzoo.load(run, device=device).links(**options), as_json)


@click.command()
@run_argument
@_top_flag
@shared_flag("epsilon", "Weight of the plan's entropy, as a share of the mean cost.")
@device_flag
@json_flag
def matches(run: str, device: str, as_json: bool, **options: Any) -> None:
    """List the entities of two domains that the transport plan pairs."""
    echo_frame(kgzoo.load(run, device=device).matches(**options), as_json)
