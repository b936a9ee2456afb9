"""Loads whatever users give as data: a file, a folder, DataFrames or the demo."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from kgzoo.data.dataset import Dataset
from kgzoo.data.demo import DEMO_NAME, demo_splits
from kgzoo.data.fact_table import FactTable
from kgzoo.data.reader import Reader
from kgzoo.data.tables import (
    DOMAINS,
    SPLIT_OF_TABLE,
    Source,
    Table,
    describe_source,
    find_tables,
    read_statements,
)
from kgzoo.data.two_graphs import read_two_graphs
from kgzoo.data.vocabulary import Vocabulary
from kgzoo.errors import KgzooError
from kgzoo.registry.settings import Settings, resolve


def load_data(source: Source | None = None, **reader_options: Any) -> Dataset:
    """The dataset at `source`, or the demo graph.

    Options are `format` and its reader's own, and for two domains `equal_labels`.
    """
    return read_dataset(source, resolve(reader_options))


def has_two_domains(source: Source | None) -> bool:
    return source is not None and any(name in DOMAINS for name in find_tables(source, "train"))


def read_dataset(source: Source | None, settings: Settings) -> Dataset:
    vocabulary, domains = Vocabulary(), None
    if source is None:
        splits = {name: vocabulary.encode(facts) for name, facts in demo_splits().items()}
        name, positional_roles = DEMO_NAME, False
    else:
        tables, reader = find_tables(source, lone="train"), settings.create("format")
        name, positional_roles = describe_source(source), reader.positional_roles
        for needed in DOMAINS if tables.keys() & DOMAINS else ["train"]:
            if needed not in tables:
                raise KgzooError(f"{name} has no {needed} split")
        if "train" in tables:
            facts = {key: read_facts(table, reader, vocabulary) for key, table in tables.items()}
        else:
            facts, domains = read_two_graphs(
                tables, reader, vocabulary, settings.train.equal_labels
            )
        splits = join_splits(facts)
    vocabulary.freeze()
    return Dataset(name, vocabulary, splits, positional_roles, domains)


def read_facts(table: Table, reader: Reader, vocabulary: Vocabulary) -> FactTable:
    statements = read_statements(table, reader)
    try:
        return vocabulary.encode(statements)
    except KgzooError as error:
        raise KgzooError(f"{describe_source(table)}: {error}") from None


def join_splits(facts: Mapping[str, FactTable]) -> dict[str, FactTable]:
    """From the facts of each table to those of each split."""
    parts = defaultdict(list)
    for name, table in facts.items():
        parts[SPLIT_OF_TABLE[name]].append(table)
    return {split: FactTable.concat(tables) for split, tables in parts.items()}
