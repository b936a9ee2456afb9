"""The flags that say what to train on."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import kgzoo
from kgzoo_cli.flags import names_flag, types_flag

GRAPH_FLAGS = "domain1", "domain2", "alignment"

_FLAGS = (
    click.option(
        "--data",
        metavar="SOURCE",
        help="A file, a folder of train/valid/test files or of two domains, or a dataset's name.  "
        "[default: a synthetic demo graph]",
    ),
    click.option("--domain1", metavar="FILE", help="In place of --data: the first of two graphs."),
    click.option("--domain2", metavar="FILE", help="The second graph, with the same relations."),
    click.option(
        "--alignment", metavar="FILE", help="Pairs of labels that are one entity in the two."
    ),
    names_flag,
    types_flag,
)


def source_flags(command: Callable[..., None]) -> Callable[..., None]:
    for flag in reversed(_FLAGS):
        command = flag(command)
    return command


def take_source(options: dict[str, Any]) -> tuple[Any, str]:
    """Removes those flags from `options`, and gives the data and a name for its folder."""
    data = options.pop("data")
    graphs = {name: path for name in GRAPH_FLAGS if (path := options.pop(name)) is not None}
    if graphs and (data is not None or not graphs.keys() >= {"domain1", "domain2"}):
        raise kgzoo.KgzooError("give either --data, or both --domain1 and --domain2")
    source = graphs.get("domain1", data)
    name = "demo" if source is None else Path(source).absolute().stem.strip(".") or "run"
    # As in pykeen:nations, which Windows cannot have in a path.
    return graphs or data, name.replace(":", "-")
