"""The command group, and the one place where errors become messages."""

import io
import logging
import sys
from typing import Any

import click

import kgzoo
from kgzoo_cli.asking import neighbours, predict, score
from kgzoo_cli.crossing import links, matches
from kgzoo_cli.data import data
from kgzoo_cli.exporting import export, report
from kgzoo_cli.launch import is_silent
from kgzoo_cli.measuring import evaluate
from kgzoo_cli.output import printable
from kgzoo_cli.plugins import plugins
from kgzoo_cli.training import train
from kgzoo_cli.tuning import tune


class _Commands(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, "neighbours" if cmd_name == "neighbors" else cmd_name)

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
        click.echo(printable(record.getMessage()), err=True)


_NOTES = _Notes()


@click.group(
    cls=_Commands,
    commands=[
        *(train, tune, evaluate, predict, score, neighbours, links, matches),
        *(export, report, data, plugins),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="kgzoo", prog_name="kgzoo")
def main() -> None:
    """Train, rank and query knowledge-graph embeddings.

    To see it work on a synthetic demo graph, run: kgzoo train
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for labels that it cannot encode
    kgzoo.configure_allocator()
    log = logging.getLogger("kgzoo")
    log.setLevel(logging.ERROR if is_silent() else logging.INFO)
    log.addHandler(_NOTES)
