"""Facts, names and types as tab-separated text that the default reader gives back unchanged."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from kgzoo.data.fact_table import FactTable
from kgzoo.data.metadata import Metadata
from kgzoo.data.reading import Reading
from kgzoo.data.vocabulary import Vocabulary
from kgzoo.errors import KgzooError

NAMES, RELATION_NAMES, TYPES = METADATA_FILES = "names.tsv", "relation_names.tsv", "types.tsv"

_LINES_TRIED = 1000
_HEADER = ["head", "relation", "tail"]


def encode_tsv(facts: FactTable, vocabulary: Vocabulary) -> bytes:
    rows = list(map(list, vocabulary.decode(facts)))
    if facts.weights is not None:
        pairs = zip(rows, facts.weights.numpy(), strict=True)
        return _encoded([[*_HEADER, "weight"], *([*x[:3], str(y), *x[3:]] for x, y in pairs)])
    is_plain = _reads_back(rows[:_LINES_TRIED]) and not any(
        row[0][0] in "#%/" and " " in row[0] for row in rows
    )
    return _encoded(rows if is_plain else [_HEADER, *rows])


def encode_metadata(vocabulary: Vocabulary) -> dict[str, bytes]:
    """Those of the `METADATA_FILES` that have anything to say."""
    entities = vocabulary.entities.metadata
    tables = {
        NAMES: _names(entities),
        RELATION_NAMES: _names(vocabulary.roles.metadata | vocabulary.relations.metadata),
        TYPES: [["id", "type"], *([x, y] for x, own in entities.types.items() for y in own)],
    }
    return {name: _encoded(rows) for name, rows in tables.items() if len(rows) > 1}


def _names(known: Metadata) -> list[list[str]]:
    labels = {**known.names, **known.descriptions}
    rows = ([x, known.names.get(x, ""), known.descriptions.get(x, "")] for x in labels)
    return [["id", "name", "description"], *rows]


def _reads_back(rows: list[list[str]]) -> bool:
    """A fact such as `source type target` near the top would be taken for a header."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "first.tsv")).write_bytes(_encoded(rows))
        try:
            return list(Reading({}).statements([path], may_be_empty=True)) == rows
        except KgzooError:
            return False


def _encoded(rows: Iterable[Sequence[str]]) -> bytes:
    return "".join("\t".join(map(_cell, row)) + "\n" for row in rows).encode()


def _cell(label: str) -> str:
    if "\t" in label or "\n" in label or "\r" in label:
        raise KgzooError(f"the label {label!r} has a tab or line break, which TSV cannot hold")
    return '"' + label.replace('"', '""') + '"' if label[:1] == label[-1:] == '"' else label
