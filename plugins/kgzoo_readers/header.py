"""Recognises a header, and what its columns hold."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kgzoo import KgzooError, Rows
from kgzoo_readers.grid import Grid, Mask

log = logging.getLogger("kgzoo.readers")

ROWS_SEARCHED = 20
SLOTS = "head", "relation", "tail"
NAME_THE_COLUMNS = "call its columns head, relation and tail, or pass --columns"

# Earlier names win, and a head goes with its own tail: `source` beside `from` and `to` is a role.
_ENDS = [
    *(("head", "tail"), ("subject", "object"), ("subj", "obj"), ("from", "to")),
    *(("source", "target"), ("src", "dst"), ("start", "end"), ("h", "t"), ("s", "o")),
]
_RELATIONS = "relation", "predicate", "relationship", "rel", "pred", "property", "edge", "r", "p"
_LOOSE_RELATIONS = "label", "type"
_SUFFIXES = "", "id", "label", "name", "text", "entity", "node"
_PAIRS = [(head + suffix, tail + suffix) for head, tail in _ENDS for suffix in _SUFFIXES]
# `start` and `end` alone are more often times.
_PAIRS.remove(("start", "end"))
_MAIN = (
    [head for head, _ in _PAIRS],
    [*(name + suffix for name in _RELATIONS for suffix in (*_SUFFIXES, "type")), *_LOOSE_RELATIONS],
    [tail for _, tail in _PAIRS],
)
_NUMBERED = re.compile(r"(?:entity|node|arg|e)(\d+)")
# Below this length a column's name, such as `r` or `e1`, may well be a label.
_SHORT = 3


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def slots_named(names: Sequence[str]) -> int:
    """How many of head, relation and tail have a column with a name that is clearly one."""
    keys = {key for key in map(plain, names) if len(key) >= _SHORT}
    return sum(not keys.isdisjoint(wanted) for wanted in _MAIN)


@dataclass(frozen=True)
class Header:
    names: Sequence[str]
    main: list[int]
    """The columns of head, relation and tail."""
    entities: list[int]
    """Further columns named as `e3` is, in order of their numbers."""

    @classmethod
    def parse(cls, names: Sequence[str], columns: str | None = None) -> "Header | None":
        """`columns` has the user's own names for head, relation and tail."""
        keys = list(map(plain, names))
        numbers = {i: int(m[1]) for i, key in enumerate(keys) if (m := _NUMBERED.fullmatch(key))}
        entities = sorted(numbers, key=numbers.__getitem__)
        main = []
        for slot, wanted in zip(SLOTS, _wanted(keys, len(entities), columns), strict=True):
            if found := [name for name in wanted if name in keys]:
                main.append(keys.index(found[0]))
            elif slot != "relation" and entities and not columns:
                main.append(entities.pop(0))
            else:
                return None
        return cls(names, main, [column for column in entities if column not in main])

    def __str__(self) -> str:
        return ", ".join(
            f"{slot} {self.names[i]!r}" for slot, i in zip(SLOTS, self.main, strict=True)
        )

    @property
    def further(self) -> list[int]:
        """The other columns. Those without a name, such as a DataFrame's index, are left out."""
        return [
            column
            for column, name in enumerate(self.names)
            if column not in self.main and not re.fullmatch(r"(Unnamed: \d+)?", name)
        ]


def take_header(grid: Grid, columns: str | None) -> tuple[Header | None, Grid]:
    """The header, if there is one, and the rows of facts."""
    if grid.names is not None:
        if header := Header.parse(grid.names, columns):
            if [plain(header.names[column]) for column in header.main] != list(SLOTS):
                log.info("%s has the columns %s.", grid.source, header)
            return header, grid
        needed = columns or "head, relation and tail"
        raise KgzooError(
            f"{grid.source} needs the columns {needed}, not {grid.names}; --columns can name others"
        )
    for row in range(min(len(grid.cells), ROWS_SEARCHED)):
        if header := Header.parse(grid.cells.row(row), columns):
            body = grid.keep_rows(~_copies(grid.cells, row))
            if columns or not _is_fact(header, grid.cells, body.cells, row):
                log.info("%s is a header: %s.", grid.place(row), header)
                return header, _below(grid, body, row)
    if columns and len(grid.cells):
        raise grid.error(0, f"no header has the columns {columns}; this row is {grid.cells.row(0)}")
    return None, grid


def _wanted(keys: Sequence[str], numbered: int, columns: str | None) -> Sequence[Sequence[str]]:
    """For head, relation and tail: the names that may be theirs, the likeliest first."""
    if columns:
        return _own_names(columns)
    for head, tail in _PAIRS:
        if head in keys and tail in keys:
            return [head], _MAIN[1], [tail]
    has_both = all(not set(keys).isdisjoint(_MAIN[end]) for end in (0, 2))
    return _MAIN if has_both or numbered < 2 else ([], _MAIN[1], [])


def _own_names(columns: str) -> list[list[str]]:
    names = list(map(plain, columns.split(",")))
    if len(names) != len(SLOTS) or len(set(names)) != len(SLOTS):
        raise KgzooError(f"--columns takes three names, as HEAD,RELATION,TAIL, not {columns!r}")
    return [[name] for name in names]


def _copies(cells: Rows, row: int) -> Mask:
    """Files that were joined repeat their header."""
    same: Mask = cells.lengths == cells.lengths[row]
    for place in range(cells.lengths[row]):
        rows, name = same.nonzero()[0], cells.codes[cells.starts[row] + place]
        same[rows] = cells.codes[cells.starts[rows] + place] == name
    return same


def _is_fact(header: Header, cells: Rows, others: Rows, row: int) -> bool:
    """Labels recur in other facts; the names of columns do not."""
    codes = cells.codes[cells.starts[row] + np.array(header.main)]
    head, relation, tail = ((others.codes == code).any() for code in codes)
    is_likely = (cells.lengths[:row] < len(SLOTS)).all()
    if is_likely and min(len(header.names[column]) for column in header.main) >= _SHORT:
        return bool(relation and (head or tail))
    return bool(head or relation or tail)


def _below(grid: Grid, body: Grid, header_row: int) -> Grid:
    for row in range(header_row):
        cells = grid.cells.row(row)
        if sum(map(bool, cells)) >= len(SLOTS) and not cells[0].startswith("#"):
            cause = f"a title or a fact? A header follows in {grid.unit} {grid.numbers[header_row]}"
            raise grid.error(row, f"{cause}; delete this row, or move it below that")
    return body.keep_rows(body.numbers > grid.numbers[header_row])
