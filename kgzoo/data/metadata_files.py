"""Reads names, descriptions and types from tables that have a row for each label."""

import logging
import re
from collections.abc import Callable, Sequence

import numpy as np

from kgzoo.data.metadata import Metadata
from kgzoo.data.numbers import read_numbers
from kgzoo.data.reading import Reading
from kgzoo.data.rows import Ints, Rows
from kgzoo.data.source import MetadataTable
from kgzoo.data.tables import describe_table
from kgzoo.data.vocabulary import Labels, Vocabulary
from kgzoo.errors import KgzooError

log = logging.getLogger(__name__)

# Searched for in a header's names, in this order. Neo4j calls a node's types its labels.
_HEADERS = [
    ("types", re.compile(r"^:label$|^_?labels$")),
    ("names", re.compile(r"name(:string)?$")),
    ("names", re.compile(r"(label|title|text)$")),
    ("types", re.compile(r"(types?|kind|category|class)$")),
    ("descriptions", re.compile(r"(desc|description|definition|gloss|comment)$")),
]
_KEY = re.compile(r"id$|^:?id\b|:id\b|^(entity|relation|node|iri|uri|index|key)$")
_MOST_COLUMNS = 256


def add_metadata(
    vocabulary: Vocabulary,
    tables: Sequence[MetadataTable],
    reading: Reading,
    adds_entities: bool = False,
) -> None:
    """Types come first, since a file of names may name those.

    With `adds_entities`, a label that has a name but no facts becomes an entity.
    """
    for each in sorted(tables, key=lambda each: each.kind != "types"):
        try:
            _add(vocabulary, each, reading.for_other_tables(), adds_entities and not each.is_found)
        except KgzooError as error:
            if not each.is_found:
                raise
            log.info("No %s are read from %s", each.kind, error)


def _add(
    vocabulary: Vocabulary, source: MetadataTable, reading: Reading, adds_entities: bool
) -> None:
    name, entities = describe_table(source.table), vocabulary.entities
    types = entities.metadata.members()

    def is_relation(label: str) -> bool:
        return _has(vocabulary.relations, label) or _has(vocabulary.roles, label)

    def is_entity(label: str) -> bool:
        return _has(entities, label) or label in types

    rows = reading.cells(source.table, 2)
    if source.kind == "numbers":
        rows = reading.statements([source.table]).rows if rows is None else rows
        try:
            found = Metadata(numbers=read_numbers(rows, set(filter(is_entity, rows.texts))))
        except KgzooError as error:
            raise KgzooError(f"{name}: {error}") from None
        earlier = entities.metadata.numbers
        found.numbers = {x: earlier.get(x, {}) | own for x, own in found.numbers.items()}
    elif rows is None:
        statements = reading.statements([source.table], may_be_empty=True)
        found = statements.relations | statements.entities
    else:
        found = node_metadata(rows, lambda x: is_entity(x) or is_relation(x), source.kind)
    if adds_entities:
        described = found.names | found.descriptions
        entities.ids([x for x in described if not (is_entity(x) or is_relation(x))])
    labels = {*found.names, *found.types, *found.descriptions, *found.numbers}
    of_entities, of_relations = set(filter(is_entity, labels)), set(filter(is_relation, labels))
    if not of_entities and not of_relations:
        example = f", such as {entities.names[0]!r}"
        raise KgzooError(f"{name}: it gives no {source.kind} for the graph's labels{example}")
    # Where both are numbered, a label alone cannot tell an entity from a relation.
    if source.kind == "names" and of_entities <= of_relations:
        of_entities = set()
    elif len(both := of_entities & of_relations) and all(map(str.isdecimal, both)):
        of_relations -= both
    vocabulary.describe(
        found if of_entities else Metadata(),
        found.relabel(lambda label: label if label in of_relations else None),
    )
    counts = {"entities or types": len(of_entities), "relations": len(of_relations)}
    covered = " and ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    log.info("%s describes %s.", name, covered)


def _has(labels: Labels, label: str) -> bool:
    return labels.find(label) is not None


def node_metadata(rows: Rows, is_known: Callable[[str], bool], kind: str = "names") -> Metadata:
    """The labels are in the column that has most known ones.

    Without a header, the other columns are a name and a description or, for that `kind`, types.
    """
    if not len(rows):
        return Metadata()
    columns = list(map(rows.column, range(min(rows.width, _MOST_COLUMNS))))
    known = np.fromiter(map(is_known, rows.texts), bool)
    header = [rows.texts[column[0]].lower() for column in columns]
    counts = [len(np.unique(column[known[column]])) for column in columns]
    key = max(range(len(columns)), key=lambda x: (counts[x], bool(_KEY.search(header[x]))))
    others = [place for place in range(len(columns)) if place != key]
    meanings: dict[str, list[int]] = {}
    if not known[columns[key][0]] and not re.search(r"[\d/]", header[key]):
        for meaning, pattern in _HEADERS:
            places = [place for place in others if pattern.search(header[place])]
            if places and meaning not in meanings:
                meanings[meaning] = places[:1]
                others.remove(places[0])
        others = [place for place in others if header[place]]
        columns = [column[1:] for column in columns] if meanings else columns
    if kind == "types" and kind not in meanings:
        meanings[kind] = others if not meanings else meanings.pop("names", others[:1])
    elif not meanings or meanings.keys() == {"descriptions"}:
        meanings = (
            dict(zip(["names", "descriptions"], ([x] for x in others), strict=False)) | meanings
        )

    def texts(place: int) -> list[tuple[str, str]]:
        return _filled_pairs(rows, columns[key], columns[place])

    found = Metadata()
    for place in meanings.get("types", ()):
        for label, cell in texts(place):
            found.types[label] = list(
                dict.fromkeys([*found.types.get(label, ()), *split_types(cell)])
            )
    for meaning, own in ("names", found.names), ("descriptions", found.descriptions):
        for place in meanings.get(meaning, ()):
            own.update((label, " ".join(text.split())) for label, text in reversed(texts(place)))
    # A file such as entity2id.txt numbers the labels that the facts already have.
    if len(found.names) > 1 and all(map(str.isdecimal, found.names.values())):
        found.names = {}
    return found


def _filled_pairs(rows: Rows, keys: Ints, values: Ints) -> list[tuple[str, str]]:
    filled = (keys != 0) & (values != 0)
    pairs = zip(keys[filled].tolist(), values[filled].tolist(), strict=True)
    return [(rows.texts[key], rows.texts[value]) for key, value in pairs]


def split_types(types: str) -> list[str]:
    """Several types are written `A|B` or `A;B`, and by Neo4j's APOC `:A:B`."""
    parts = types.split(":") if types.startswith(":") else re.split("[|;]", types)
    return [part.strip() for part in parts if part.strip()]
