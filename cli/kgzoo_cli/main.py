"""The command group, and the one place where errors become messages."""

import io
import logging
import sys
from typing import Any

import click

import kgzoo
from kgzoo_cli.asking import evaluate, predict, score
from kgzoo_cli.crossing import links, matches
from kgzoo_cli.data import data
from kgzoo_cli.listing import plugins
from kgzoo_cli.output import printable
from kgzoo_cli.training import train


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except kgzoo.KgzooError as error:
            raise click.ClickException(printable(str(error))) from error
        except (MemoryError, RuntimeError) as error:
            # On the CPU, torch reports a failed allocation as a plain RuntimeError.
            if not isinstance(error, MemoryError) and "memory" not in str(error):
                raise
            advice = "lower --dim, --batch-size, --negatives or --memory-mb"
            raise click.ClickException(f"out of memory; {advice}") from error


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


_NOTES = _Notes()


@click.group(
    cls=_Commands,
    commands=[train, evaluate, predict, score, links, matches, data, plugins],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="kgzoo", prog_name="kgzoo")
def main() -> None:
    """Train, rank and query knowledge-graph embeddings.

    To see it work on a synthetic demo graph, run: kgzoo train
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for labels that it cannot encode
    log = logging.getLogger("kgzoo")
    log.setLevel(logging.INFO)
    log.addHandler(_NOTES)
