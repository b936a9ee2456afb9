"""The flags that say what to train on."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import kgzoo
from kgzoo_cli.flags import names_flag, numbers_flag, types_flag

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
    numbers_flag,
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


def other_graph_flags(command: Callable[..., None]) -> Callable[..., None]:
    """For the commands that can answer from other facts than a run was trained on."""
    facts = click.option(
        "--facts",
        metavar="SOURCE",
        help="Add these facts to the run's graph, with no training. They may have new entities.",
    )
    graph = click.option(
        "--graph", metavar="SOURCE", help="Answer from this graph in place of the run's own."
    )
    return facts(graph(names_flag(numbers_flag(command))))


def open_run(path: str, options: dict[str, Any], **loading: Any) -> "kgzoo.Run":
    """Removes those flags from `options`. Its options for reading stay, and serve both."""
    facts, graph = options.pop("facts"), options.pop("graph")
    metadata = {name: options.pop(name) or None for name in ("names", "numbers")}
    if facts is not None and graph is not None:
        raise kgzoo.KgzooError("give either --facts or --graph")
    names = ["format", *(option.name for option, _ in kgzoo.read_options())]
    run, given = kgzoo.load(path, **loading), metadata | {x: options[x] for x in names}
    if graph is not None:
        return run.with_graph(graph, **given)
    return run.with_facts(facts, **given) if facts is not None or any(metadata.values()) else run
