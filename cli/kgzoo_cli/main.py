"""The command group, and the one place where errors become messages."""

import atexit
import errno
import gc
import io
import logging
import sys
from contextlib import suppress
from typing import Any

import click

import kgzoo
from kgzoo_cli.data import data
from kgzoo_cli.evaluation import compare, evaluate
from kgzoo_cli.exporting import export, report
from kgzoo_cli.inference import estimate, neighbours, predict, score
from kgzoo_cli.launch import is_silent
from kgzoo_cli.output import printable
from kgzoo_cli.plugins import plugins
from kgzoo_cli.quality import audit, duplicates, links
from kgzoo_cli.training import train
from kgzoo_cli.tuning import tune
from kgzoo_cli.two_graphs import matches

_WRITE_ERRORS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO
_MEMORY_ADVICE = {
    "train": ["lower --dim, --batch-size or --negatives"],
    "tune": ["lower --dim, --batch-size or --negatives"],
    "evaluate": ["lower --memory-mb"],
}


class _Commands(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, "neighbours" if cmd_name == "neighbors" else cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except kgzoo.KgzooError as error:
            raise click.ClickException(printable(str(error))) from error
        except (MemoryError, RuntimeError) as error:
            if isinstance(error, click.exceptions.Exit) or not kgzoo.is_out_of_memory(error):
                raise
            raise click.ClickException(_out_of_memory(ctx, error)) from error

    def main(self, *args: Any, **kwargs: Any) -> Any:
        """The library explains its own files' errors, so what is left is mostly the output's."""
        try:
            return super().main(*args, **kwargs)
        except OSError as error:
            if error.errno not in _WRITE_ERRORS:
                raise
            with suppress(OSError):
                click.echo(f"Error: cannot write the output: {error.strerror}", err=True)
            with suppress(OSError):
                sys.stdout.close()  # or Python would try again as it exits
            sys.exit(1)


def _out_of_memory(ctx: click.Context, error: Exception) -> str:
    advice = _MEMORY_ADVICE.get(ctx.invoked_subcommand or "", [])
    if type(error) not in (MemoryError, RuntimeError):
        return "out of GPU memory; " + ", or ".join([*advice, "pass --device cpu"])
    return "out of memory; " + ", or ".join([*advice, "use a machine with more"])


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(printable(record.getMessage()), err=True)


_NOTES = _Notes()


@click.group(
    cls=_Commands,
    commands=[
        *(train, tune, evaluate, predict, score, neighbours, estimate),
        *(links, audit, duplicates, matches, compare),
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
    atexit.register(gc.freeze)  # or Python would search torch's objects for garbage as it exits
    log = logging.getLogger("kgzoo")
    log.setLevel(logging.ERROR if is_silent() else logging.INFO)
    log.addHandler(_NOTES)
