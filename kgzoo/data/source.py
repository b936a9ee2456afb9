"""Resolves whatever users give as data into its tables, before any is read."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from kgzoo.data.archives import is_archive, unpack
from kgzoo.data.dataset import Dataset
from kgzoo.data.demo import DEMO_NAME, demo_splits
from kgzoo.data.download import download_folder, fetch, find_download
from kgzoo.data.files import explained
from kgzoo.data.in_memory import Table, as_table
from kgzoo.data.output import recovered
from kgzoo.data.tables import (
    DOMAINS,
    NEGATIVES,
    ONE_GRAPH_TABLES,
    TABLES,
    describe_table,
    look_into,
)
from kgzoo.errors import KgzooError, unknown
from kgzoo.registry.discovery import components
from kgzoo.registry.settings import user_options

# A path, a dataset's name, a table or graph in memory, or a mapping of those by split.
Source = Any


@dataclass(frozen=True)
class MetadataTable:
    kind: str
    """What a column without a header holds: "names", "types" or "numbers"."""
    table: Table
    is_found: bool = False
    """Whether it only lay beside the facts, so that it may well be something else."""


@dataclass(frozen=True)
class ResolvedSource:
    name: str
    tables: Mapping[str, Sequence[Table]]
    """The parts of each table, in reading order."""
    is_lone: bool = False
    """Whether the facts came without splits."""
    dataset: Dataset | None = None
    """The same facts, if they came with their ids."""
    own_options: Mapping[str, Any] = field(default_factory=dict)
    """Those that a named dataset is read with."""
    metadata: Sequence[MetadataTable] = ()

    @property
    def has_two_domains(self) -> bool:
        if self.dataset:
            return self.dataset.domains is not None
        return not self.tables.keys().isdisjoint(DOMAINS)

    def options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        return {**self.own_options, **user_options(given)}


def resolve_source(
    source: Source | None,
    names: Any = None,
    types: Any = None,
    numbers: Any = None,
    lone: str = "train",
) -> ResolvedSource:
    """None is the demo graph. Facts without splits become the table `lone`.

    `names`, `types` and `numbers` are each a file, a table, a dict by label, or a list of those.
    """
    if source is None:
        source = _of_dataset(Dataset.from_statements(DEMO_NAME, demo_splits()), lone)
    elif isinstance(source, Mapping):
        source = _of_mapping(source)
    elif not isinstance(source, ResolvedSource):
        source = _of_table(as_table(source), lone)
    kinds = {"names": names, "types": types, "numbers": numbers}
    given = [table for kind, own in kinds.items() for table in _metadata_tables(kind, own)]
    tables = {name: source.tables[name] for name in TABLES if name in source.tables}
    return replace(source, tables=tables, metadata=[*source.metadata, *given])


def resolve_table(table: Source) -> Sequence[Table]:
    """The parts of a source that must be one table."""
    resolved = _of_table(as_table(table), "train")
    if not resolved.is_lone and not resolved.dataset:
        raise KgzooError(f"{resolved.name} holds splits, where one table is expected")
    return [resolved.dataset] if resolved.dataset else resolved.tables["train"]


def _of_mapping(given: Mapping[str, Source]) -> ResolvedSource:
    for name in given.keys() - TABLES:
        raise unknown("split", name, ONE_GRAPH_TABLES if "train" in given else TABLES)
    if "train" in given and (others := sorted(given.keys() - ONE_GRAPH_TABLES)):
        raise KgzooError(f"give either train or two domains, not both train and {others[0]}")
    tables = {name: resolve_table(table) for name, table in given.items()}
    graphs = dict.fromkeys(describe_table(tables[name][0]) for name in DOMAINS if name in tables)
    return ResolvedSource(" and ".join(graphs) or "the given data", tables)


def _of_table(table: Table, lone: str) -> ResolvedSource:
    name = describe_table(table)
    if isinstance(table, Dataset):
        return _of_dataset(table, lone)
    if isinstance(table, pd.DataFrame):
        return ResolvedSource(name, {lone: [table]}, is_lone=True)
    if table == "":  # an unset shell variable, not this folder
        raise KgzooError("the name of the data is empty; name a file or folder")
    path, options = recovered(Path(table)), {}
    if named := find_download(table):
        path, options, present = download_folder(named[0]), dict(named[1].options), []
        with suppress(KgzooError, OSError):
            present = list(look_into(path).tables)
        fetch(named[1], path, present)
    elif isinstance(table, str) and re.fullmatch(r"[\w-]+", table) and not path.exists():
        datasets = ", ".join(each.name for each in components("dataset"))
        raise KgzooError(f"{table}: No such file or folder, nor one of the datasets {datasets}")
    elif not path.is_dir() and not is_archive(path):
        return ResolvedSource(name, {lone: [table]}, is_lone=True)
    with explained(path):
        found = look_into(path) if path.is_dir() else look_into(unpack(path), is_archive=True)
    metadata = [
        MetadataTable(kind, each, is_found=True)
        for kind, files in (("names", found.names), ("types", found.types))
        for each in files
    ]
    tables = found.tables or {lone: found.lone}
    return ResolvedSource(name, tables, bool(found.lone), None, options, metadata)


def _of_dataset(dataset: Dataset, lone: str) -> ResolvedSource:
    is_lone, tables = len(dataset.splits) == 1, {}
    for ending, splits in ("", dataset.splits), (NEGATIVES, dataset.false_facts):
        for split, facts in splits.items():
            part = replace(dataset, splits={"train": facts}, false_facts={})
            tables[(lone if is_lone else split) + ending] = [part]
    return ResolvedSource(dataset.name, tables, is_lone, dataset)


def _metadata_tables(kind: str, given: Any) -> list[MetadataTable]:
    if given is None:
        return []
    if kind == "numbers" and isinstance(given, Mapping):
        given = [(label, *pair) for label, own in given.items() for pair in dict(own).items()]
    elif isinstance(given, Mapping | pd.Series):
        given = [
            (label, *(own if isinstance(own, list | tuple | set) else [own]))
            for label, own in given.items()
        ]
    is_list = isinstance(given, list | tuple)
    is_several = is_list and not any(isinstance(each, list | tuple) for each in given)
    return [
        MetadataTable(kind, part)
        for each in (given if is_several else [given])
        for part in resolve_table(each)
    ]
