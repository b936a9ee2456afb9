"""Loads whatever users give as data: a file, a folder, a dataset's name, DataFrames or the demo."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from unicodedata import normalize

from kgzoo.data.dataset import Dataset
from kgzoo.data.demo import DEMO_NAME, demo_splits
from kgzoo.data.download import download_folder, fetch, find_download
from kgzoo.data.dropping import drop_unwanted
from kgzoo.data.fact_table import FactTable
from kgzoo.data.foreign import adapted
from kgzoo.data.reading import Reading
from kgzoo.data.rows import Rows
from kgzoo.data.tables import DOMAINS, SPLIT_OF_TABLE, Source, Table, describe_source, find_tables
from kgzoo.data.two_graphs import read_two_graphs
from kgzoo.data.vocabulary import Labels, Vocabulary
from kgzoo.errors import KgzooError
from kgzoo.registry.core_options import ReadOptions
from kgzoo.registry.discovery import components
from kgzoo.registry.settings import Settings, resolve, user_options

log = logging.getLogger(__name__)


def load_data(source: Source | None = None, **reader_options: Any) -> Dataset:
    """The dataset at `source`, or the demo graph.

    Options are those for reading, such as `format`, and for two domains `equal_labels`.
    """
    return read_dataset(source, resolve(with_own_options(source, reader_options)))


def with_own_options(source: Source | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """The `given` options, over those that a named dataset is read with."""
    named = find_download(source)
    return {**(named[1].options if named else {}), **user_options(given)}


def has_two_domains(source: Source | None) -> bool:
    if isinstance(source, Dataset):
        return source.domains is not None
    if source is None or find_download(source):
        return False
    return any(name in DOMAINS for name in find_tables(source, "train"))


def locate_tables(source: Source, lone: str) -> dict[str, Table]:
    """As `find_tables`, with a named dataset fetched first."""
    source = adapted(source)
    if named := find_download(source):
        source, present = download_folder(named[0]), []
        with suppress(KgzooError):
            present = list(find_tables(source, lone)) if source.is_dir() else []
        fetch(named[1], source, present)
    elif isinstance(source, str) and re.fullmatch(r"[\w-]+", source) and not Path(source).exists():
        names = ", ".join(each.name for each in components("dataset"))
        raise KgzooError(f"{source}: No such file or folder, nor one of the datasets {names}")
    return find_tables(source, lone)


def read_dataset(source: Source | None, settings: Settings, usual: str | None = None) -> Dataset:
    """A `usual` format takes the place of the settings' own."""
    values = {key: value for key, value in settings.values.items() if key != "format" or not usual}
    vocabulary, domains, reading = Vocabulary(), None, Reading(values, usual)
    if isinstance(source := adapted(source), Dataset) and reading.options == ReadOptions():
        return source  # with its own ids, and any labels that no fact has
    if source is None:
        splits = {
            name: vocabulary.encode(drop_unwanted(Rows.of(facts), reading.options, DEMO_NAME))
            for name, facts in demo_splits().items()
        }
        name, positional_roles = DEMO_NAME, False
    else:
        tables, name = locate_tables(source, lone="train"), describe_source(source)
        for needed in DOMAINS if tables.keys() & DOMAINS else ["train"]:
            if needed not in tables:
                raise KgzooError(f"{name} has no {needed} split")
        positional_roles = reading.reader(next(iter(tables.values()))).positional_roles
        if "train" in tables:
            facts = {
                key: reading.facts(table, vocabulary, training=key == "train")
                for key, table in tables.items()
            }
        else:
            facts, domains = read_two_graphs(
                tables, reading, vocabulary, settings.train.equal_labels
            )
        splits = join_splits(facts)
    vocabulary.freeze()
    note_lookalikes(vocabulary)
    positional_roles |= reading.options.drop_roles
    return Dataset(name, vocabulary, splits, positional_roles, domains)


def join_splits(facts: Mapping[str, FactTable]) -> dict[str, FactTable]:
    """From the facts of each table to those of each split."""
    parts = defaultdict(list)
    for name, table in facts.items():
        parts[SPLIT_OF_TABLE[name]].append(table)
    return {split: FactTable.concat(tables) for split, tables in parts.items()}


def note_lookalikes(vocabulary: Vocabulary) -> None:
    for labels in vocabulary.relations, vocabulary.roles:
        if pair := _lookalikes(labels):
            log.warning("%r and %r look alike, but are two %ss.", *pair, labels.what)


def _lookalikes(labels: Labels) -> tuple[str, str] | None:
    by_look: dict[str, str] = {}
    for name in labels:
        look = normalize("NFKC", name).casefold().rstrip(".")
        if by_look.setdefault(look, name) != name:
            return by_look[look], name
    return None
