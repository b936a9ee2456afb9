"""JSON records: one to a line, in an array, or alone."""

__lazy_modules__ = ["kgzoo_readers.graphs", "networkx"]

import json
import logging
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from kgzoo import (
    MAX_QUALIFIERS,
    Metadata,
    Reader,
    Rows,
    Statement,
    Statements,
    line_error,
    read_text,
)
from kgzoo_readers import wikidata
from kgzoo_readers.annotations import with_annotations
from kgzoo_readers.column_choice import ColumnChoice
from kgzoo_readers.fact_tables import table_statements
from kgzoo_readers.graphs import graph_statements
from kgzoo_readers.grid import Grid
from kgzoo_readers.header import Header

log = logging.getLogger("kgzoo.readers")

MAX_RECORD = 2**25

# Numbers stay as they were written. NaN, as pandas writes a gap, is absent.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
_BETWEEN = re.compile(r"[\s,]*")
_BLOCK = 2**22
_MOST_KEYS = 64


class Json(Reader):
    def read(self, path: Path) -> Statements:
        table, known, graphs = _RecordTable(), Metadata(), list[Statements]()
        own = Rows.of(self._own_facts(path, table, known, graphs))
        parts = [Statements(own, entities=known, relations=known), *graphs]
        if table.numbers:
            parts.append(table_statements(table.grid(path), self.options.columns, self.columns))
        return with_annotations(
            Statements.concat([x for x in parts if len(x) or x.entities] or parts)
        )

    def read_cells(self, path: Path, fewest_cells: int) -> Rows | None:
        """From flat records, or from one object whose keys are labels."""
        records: list[Any] = []
        for _, record in _records(path, self.options.encoding):
            if isinstance(record, dict) and wikidata.is_entity(record):
                return None
            records.append(record)
        if len(records) == 1 and isinstance(lone := records[0], dict):
            records = [
                {"id": key, **own} if isinstance(own, dict) else [key, *_listed(own)]
                for key, own in lone.items()
            ]
        keys = list({key: 0 for each in records if isinstance(each, dict) for key in each})[
            :_MOST_KEYS
        ]
        rows = [
            [x.get(key) for key in keys] if isinstance(x, dict) else _listed(x) for x in records
        ]
        return Rows.of([keys] * bool(keys) + [list(map(_cell, row)) for row in rows])

    def _own_facts(
        self, path: Path, table: "_RecordTable", known: Metadata, graphs: list[Statements]
    ) -> Iterator[Statement]:
        """The facts that need no decision on columns. Records that are rows go to `table`."""
        skipped: Counter[str] = Counter()
        choice = ColumnChoice.parse(self.options.columns)

        @lru_cache(2**16)
        def is_row(keys: tuple[str, ...]) -> bool:
            header = Header.parse(keys, choice, self.columns)
            is_clear = header and (header.relations or header.chosen or not _relation_in(keys))
            return bool(is_clear or (choice.pairs and table.numbers))

        for line, record in _records(path, self.options.encoding):
            facts: Iterable[Statement] = ()
            try:
                if isinstance(record, list):
                    table.add(line, enumerate(record))
                elif not isinstance(record, dict):
                    raise ValueError(f"expected an object, found {str(record)[:60]}")
                elif is_row(keys := tuple(record)):
                    table.add(line, record.items())
                elif wikidata.is_entity(record):
                    facts = wikidata.statements(record, skipped, known)
                elif "nodes" in record and record.keys() & {"links", "edges"}:
                    graphs.append(graph_statements(self, _node_link_graph(record), path))
                else:
                    facts = [_fact(record, keys)]
                for fact in facts:
                    if (qualifiers := (len(fact) - 3) // 2) > MAX_QUALIFIERS:
                        raise ValueError(f"{qualifiers} qualifiers; the limit is {MAX_QUALIFIERS}")
                    yield fact
            except ValueError as error:
                raise line_error(path, line, str(error)) from None
        if skipped:
            counts = ", ".join(f"{count:,} {what}" for what, count in skipped.items())
            log.info("%s: left out %s.", path, counts)


class _RecordTable:
    """Records as a table's rows. Only filled cells are held, since keys may be many."""

    def __init__(self) -> None:
        self._texts: dict[str, int] = defaultdict(count(1).__next__, {"": 0})
        self._keys: dict[Any, int] = defaultdict(count().__next__)
        self._codes, self._places, self._ends = array("i"), array("i"), array("q", [0])
        self.numbers = array("q")

    def add(self, line: int, items: Iterable[tuple[Any, Any]]) -> None:
        texts, keys, codes, places = self._texts, self._keys, self._codes, self._places
        for key, values in items:
            for value in (values.strip(),) if type(values) is str else _labels(key, values):
                codes.append(texts[value])
                places.append(keys[key])
        self._ends.append(len(self._codes))
        self.numbers.append(line)

    def grid(self, path: Path) -> Grid:
        cells = Rows(list(self._texts), np.asarray(self._codes), np.diff(self._ends))
        grid = Grid(cells, np.asarray(self.numbers), str(path))
        if all(isinstance(key, int) for key in self._keys):
            return grid.tidied()
        return replace(
            grid, names=[str(x).strip() for x in self._keys], places=np.asarray(self._places)
        )


def _node_link_graph(record: dict[str, Any]) -> Any:
    try:
        edges = "links" if "links" in record else "edges"
        return nx.node_link_graph(record, directed=True, edges=edges)
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"not a node-link graph: {type(error).__name__}: {error}") from None


def _records(path: Path, encoding: str | None) -> Iterator[tuple[int, Any]]:
    """Each record with its line. An array's records come one by one, so a dump is never held."""
    blocks = read_text(path, encoding, _BLOCK)
    text, line, start, done, in_array = "", 1, 0, 0, False
    while True:
        counted, start = start, _BETWEEN.match(text, done).end()  # type: ignore[union-attr]
        line += text.count("\n", counted, start)
        if text.startswith("[]"[in_array], start):
            done, in_array = start + 1, not in_array
            continue
        try:
            record, done = _DECODER.raw_decode(text, start)
        except RecursionError:
            raise line_error(path, line, "nested too deeply") from None
        except json.JSONDecodeError as error:
            failed = line + text.count("\n", start, error.pos)
            # What fails before the last line at hand cannot be mended by more text.
            block = "" if "\n" in text[error.pos :] else next(blocks, "")
            if not block and start == len(text) and not in_array:
                return
            if not block:
                raise line_error(path, failed, f"not JSON: {error.msg}") from None
            if len(text) - start > MAX_RECORD:
                cause = f"a record longer than the limit of {MAX_RECORD:,} characters"
                raise line_error(path, line, cause) from None
            text, start, done = text[start:] + block, 0, 0
        else:
            yield line, record


def _fact(record: dict[str, Any], keys: tuple[str, ...]) -> Statement:
    if not (found := _relation_in(keys)):
        raise ValueError(
            "expected the keys RELATION_h and RELATION_t, RELATION0 and RELATION1, or head, "
            f"relation and tail, or a Wikidata entity; found {list(record)[:8]}; see --columns"
        )
    head, relation, tail, roles = found
    fact = [_label(head, record[head]), relation, _label(tail, record[tail])]
    if "" in fact:
        raise ValueError(f"{(head, relation, tail)[fact.index('')]!r} has no value")
    for role in roles:
        for value in _listed(record[role]):
            if label := _label(role, value):
                fact += role.strip(), label
    return fact


@lru_cache(2**16)
def _relation_in(keys: tuple[str, ...]) -> tuple[str, str, str, list[str]] | None:
    """For NaLP's records: the head's key, the relation, the tail's key, and the roles."""
    for first, second in ("_h", "_t"), ("0", "1"):
        stems = [key.removesuffix(first) for key in keys if key.endswith(first)]
        if stems := [stem for stem in stems if stem and stem + second in keys]:
            relation = min(stems, key=len)
            head, tail = relation + first, relation + second
            # N is the arity.
            return head, relation, tail, [key for key in keys if key not in (head, tail, "N")]
    return None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _labels(key: Any, values: Any) -> list[str]:
    return [_label(key, value) for value in _listed(values)]


def _cell(value: Any) -> str:
    return "|".join(each.strip() for each in _listed(value) if isinstance(each, str))


def _label(key: str, value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, dict | list):
        raise ValueError(f"the value of {key!r} is nested, where a label is expected")
    return "" if value is None else json.dumps(value)
