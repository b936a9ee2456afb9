"""From a source's tables to a dataset."""

import copy
import logging
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from unicodedata import normalize

from kgzoo.data.dataset import Dataset
from kgzoo.data.fact_table import FactTable
from kgzoo.data.metadata_files import add_metadata
from kgzoo.data.reading import Reading, SplitFacts
from kgzoo.data.source import ResolvedSource, Source, resolve_source
from kgzoo.data.tables import DOMAINS, SPLIT_OF_TABLE
from kgzoo.data.vocabulary import Labels, Vocabulary
from kgzoo.errors import KgzooError
from kgzoo.registry.core_options import ReadOptions
from kgzoo.registry.discovery import default_component
from kgzoo.registry.settings import Settings, resolve

log = logging.getLogger(__name__)


def load_data(
    source: Source | None = None,
    *,
    names: Any = None,
    types: Any = None,
    numbers: Any = None,
    **reader_options: Any,
) -> Dataset:
    """The dataset at `source`, or the demo graph.

    Options are those for reading, such as `format`, and for two domains `equal_labels`.
    """
    resolved = resolve_source(source, names, types, numbers)
    return read_dataset(resolved, resolve(resolved.options(reader_options)))


def read_dataset(
    source: ResolvedSource, settings: Settings, reading: Reading | None = None
) -> Dataset:
    """`reading` is for more facts of a graph that was read before, which may all be false."""
    is_addition, reading = reading is not None, reading or Reading(settings.values)
    if source.dataset and reading.options == ReadOptions():
        dataset = source.dataset  # with its own ids, and any labels that no fact has
        if source.metadata:
            dataset = replace(dataset, vocabulary=copy.deepcopy(dataset.vocabulary))
    else:
        dataset = _read_facts(source, reading, settings.train.equal_labels)
    if not (is_addition or len(dataset.splits["train"])):
        raise KgzooError(f"{source.name} holds no true facts to train on")
    add_metadata(dataset.vocabulary, source.metadata, reading)
    return dataset


def _read_facts(source: ResolvedSource, reading: Reading, equal_labels: str) -> Dataset:
    tables, vocabulary, domains = source.tables, Vocabulary(), None
    for needed in DOMAINS if tables.keys() & DOMAINS else ["train"]:
        if needed not in tables:
            raise KgzooError(f"{source.name} has no {needed} split")
    if "train" in tables:
        facts = {name: reading.facts(name, parts, vocabulary) for name, parts in tables.items()}
    else:
        task = default_component("task", "two graphs").load()
        facts, domains = task.read(tables, reading, vocabulary, equal_labels)
    vocabulary.freeze()
    vocabulary.describe(*reading.metadata)
    note_lookalikes(vocabulary)
    true, false = join_splits(facts)
    true = {"train": next(iter(facts.values())).true} | true
    if "train" in false:
        true["train"], false["train"] = _without_contradictions(true["train"], false["train"])
    positional = reading.reader(next(iter(tables.values()))[0]).positional_roles
    return Dataset(
        source.name,
        vocabulary,
        true,
        positional or reading.options.drop_roles,
        domains,
        false_facts={split: own for split, own in false.items() if len(own)},
        columns=reading.columns,
    )


def join_splits(
    facts: Mapping[str, SplitFacts],
) -> tuple[dict[str, FactTable], dict[str, FactTable]]:
    """From the facts of each table to the true and the false facts of each split that has any."""
    true, false = (defaultdict[str, list[FactTable]](list) for _ in SplitFacts._fields)
    for name, own in facts.items():
        for parts, table in (true, own.true), (false, own.false):
            if len(table):
                parts[SPLIT_OF_TABLE[name]].append(table)
    return _joined(true), _joined(false)


def _joined(parts: Mapping[str, list[FactTable]]) -> dict[str, FactTable]:
    return {split: FactTable.concat(tables) for split, tables in parts.items()}


def _without_contradictions(true: FactTable, false: FactTable) -> tuple[FactTable, FactTable]:
    if not (is_true := false.isin(true)).any():
        return true, false
    count = len(false[is_true].distinct())
    log.warning(f"{count:,} training facts are marked both true and false, and are left out.")
    return true[~true.isin(false)], false[~is_true]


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
