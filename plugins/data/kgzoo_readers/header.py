"""Recognises a header, and the columns that may be its head, relation and tail."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kgzoo import KgzooError, Rows
from kgzoo_readers.column_choice import SLOTS, ColumnChoice
from kgzoo_readers.column_names import (
    CLEAR_RELATIONS,
    ENDS,
    FIRST_OF_TWO,
    NUMBERED_ENTITY,
    RELATIONS,
    SUFFIXES,
    plain,
)
from kgzoo_readers.comments import COMMENT, MOST_TITLES, without_comments
from kgzoo_readers.grid import Grid, Mask
from kgzoo_readers.values import FEWEST_ROWS

ROWS_SEARCHED = MOST_TITLES + 1
NAME_THE_COLUMNS = "call its columns head, relation and tail, or pass --columns HEAD,RELATION,TAIL"

_PAIRS = [(head + suffix, tail + suffix) for head, tail in ENDS for suffix in SUFFIXES]
_HEADS, _TAILS, _RELATIONS = (
    {name: turn for turn, name in enumerate(dict.fromkeys(names))}
    for names in (*zip(*_PAIRS, strict=True), RELATIONS)
)
# Below this length a column's name, such as `r` or `e1`, may well be a label.
_SHORT = 3


def slots_named(names: Sequence[str]) -> int:
    """How many of head, relation and tail have a column with a name that is clearly one."""
    keys = {key for key in map(plain, names) if len(key) >= _SHORT}
    return sum(not keys.isdisjoint(wanted) for wanted in (_HEADS, _RELATIONS, _TAILS))


@dataclass(frozen=True)
class Header:
    names: Sequence[str]
    ends: list[tuple[int, int]]
    """The columns that may be head and tail, the likeliest first. None in a table of entities."""
    relations: list[int]
    chosen: Mapping[int, str]
    """The meanings that the user has given."""

    @classmethod
    def parse(
        cls, names: Sequence[str], choice: ColumnChoice, earlier: Mapping[str, str] | None = None
    ) -> "Header | None":
        """`earlier` has the meanings that columns had in other files, by their names."""
        if (chosen := choice.places(names)) is None:
            return None
        before = {place: (earlier or {}).get(name.lower(), "") for place, name in enumerate(names)}
        fixed = {meaning: place for place, meaning in chosen.items()}
        if not fixed.keys() & {*SLOTS, "entity"} and _has_main_columns(before):
            fixed = {x: place for place, x in before.items() if place not in chosen} | fixed
        if "entity" in fixed:
            return cls(names, [], [], {**chosen, fixed["entity"]: "entity"})
        taken = {*chosen, *(fixed[slot] for slot in SLOTS if slot in fixed)}
        places = {
            plain(x): place for place, x in reversed(list(enumerate(names))) if place not in taken
        }
        relations = [fixed["relation"]] if "relation" in fixed else _found(_RELATIONS, places)
        heads, tails = (
            [fixed[slot]] if slot in fixed else _found(usual, places)
            for slot, usual in (("head", _HEADS), ("tail", _TAILS))
        )
        ends = [] if fixed.keys() & {"head", "tail"} else _named_as_pairs(places)
        ends = ends or [(head, tail) for head in heads[:1] for tail in tails[:1]]
        if not ends and len(names) == len(SLOTS) and plain(names[1]) in CLEAR_RELATIONS:
            ends = [(0, 2)]
        return cls(names, ends, relations, chosen) if ends else None

    @property
    def main(self) -> list[int]:
        """The likeliest columns of head, tail and relation."""
        return [*self.ends[0], *self.relations[:1]] if self.ends else list(self.chosen)

    @property
    def numbered_entities(self) -> list[int]:
        """Further columns named as `e3` is, in order of their numbers."""
        places = {plain(name): place for place, name in enumerate(self.names)}
        return [place for place in _numbered(places) if place not in self.main]


def _has_main_columns(meanings: Mapping[int, str]) -> bool:
    return {"head", "tail"} <= set(meanings.values()) or "entity" in meanings.values()


def _found(turns: Mapping[str, int], places: Mapping[str, int]) -> list[int]:
    return [places[name] for name in sorted(places.keys() & turns.keys(), key=turns.__getitem__)]


def _numbered(places: Mapping[str, int]) -> list[int]:
    numbers = {
        place: m[1] for key, place in places.items() if (m := NUMBERED_ENTITY.fullmatch(key))
    }
    return sorted(numbers, key=lambda place: int(numbers[place]))


def _named_as_pairs(places: Mapping[str, int]) -> list[tuple[int, int]]:
    pairs = (
        [x for x in _PAIRS if x[0] in places and x[1] in places] if _found(_HEADS, places) else []
    )
    ends = [(places[head], places[tail]) for head, tail in pairs]
    if len(numbered := _numbered(places)) > 1:
        # `start` and `end` alone are more often times.
        ends.insert(len(ends) - (pairs[-1:] == [("start", "end")]), (numbered[0], numbered[1]))
    firsts = filter(None, map(FIRST_OF_TWO.fullmatch, places))
    for first in sorted(firsts, key=lambda first: SUFFIXES.index(first[3])):
        second = first[1] + {"1": "2", "a": "b"}[first[2]] + first[3]
        if second in places:
            ends.append((places[first[0]], places[second]))
    return ends


def take_header(
    grid: Grid, choice: ColumnChoice, earlier: Mapping[str, str]
) -> tuple[Header | None, Grid]:
    """The header, if there is one, and the rows of facts."""
    if grid.names is not None:
        if header := Header.parse(grid.names, choice, earlier):
            return header, grid
        raise KgzooError(
            f"{grid.source} needs the columns {choice.text or 'head, relation and tail'}, not "
            f"{grid.names[:20]}; --columns can name others, and --columns entity=NAME reads a "
            "table with a row for each entity"
        )
    # Any row has a third column, so numbers cannot tell which is the header.
    searched = choice if choice.is_by_name or choice.in_order else ColumnChoice()
    for row in range(min(len(grid), ROWS_SEARCHED)):
        if header := Header.parse(names := grid.cells.row(row), searched, earlier):
            body = grid.keep_rows(~_copies(grid.cells, row))
            is_known = all(earlier.get(names[x].lower()) in (*SLOTS, "entity") for x in header.main)
            if choice.is_by_name or is_known or not _is_fact(header, grid.cells, body.cells, row):
                body = without_comments(_below(grid, body, row), len(header.main), True)
                return Header.parse(names, choice, earlier), body
    if choice.is_by_name and len(grid):
        raise grid.error(
            0, f"no header has the columns {choice.text}; this row is {grid.cells.row(0)}"
        )
    return None, without_comments(grid, len(SLOTS), has_header=False)


def _copies(cells: Rows, row: int) -> Mask:
    """Files that were joined repeat their header."""
    same: Mask = cells.lengths == cells.lengths[row]
    for place in range(cells.lengths[row]):
        rows, name = same.nonzero()[0], cells.codes[cells.starts[row] + place]
        same[rows] = cells.codes[cells.starts[rows] + place] == name
    return same


def _is_fact(header: Header, cells: Rows, others: Rows, row: int) -> bool:
    """Labels recur in other facts; the names of columns do not."""
    codes = cells.codes[cells.starts[row] :][: cells.lengths[row]]
    recurs = np.isin(codes, others.codes, kind="table") & (codes != 0)
    above = [cells.row(each) for each in range(row)]
    is_first = all(len(each) < len(SLOTS) or COMMENT.match(each[0]) for each in above)
    lengths = [len(header.names[place]) for place in header.main]
    if not header.ends:
        return bool(recurs[header.main].any())
    if not header.relations or not _is_usual(header):
        is_clear = slots_named(header.names) >= 2 or len(others) >= FEWEST_ROWS
        is_clear |= any(plain(header.names[place]) in CLEAR_RELATIONS for place in header.main)
        return bool(recurs[header.main].any() or recurs[1] or not (is_first and is_clear))
    head, tail, relation = recurs[header.main]
    if is_first and min(lengths) >= _SHORT:
        return bool(relation and (head or tail))
    return bool(head or relation or tail)


def _is_usual(header: Header) -> bool:
    """Whether its ends have names that hardly a fact has, as `x` and `person1` are not."""
    head = plain(header.names[header.main[0]])
    return (head in _HEADS and head not in ("x", "u")) or bool(NUMBERED_ENTITY.fullmatch(head))


def _below(grid: Grid, body: Grid, header_row: int) -> Grid:
    for row in range(header_row):
        cells = grid.cells.row(row)
        if (
            sum(map(bool, cells)) >= len(SLOTS)
            and not COMMENT.match(cells[0])
            and not grid.is_spaced
        ):
            cause = f"a title or a fact? A header follows in {grid.unit} {grid.numbers[header_row]}"
            raise grid.error(row, f"{cause}; delete this row, or move it below that")
    return body.keep_rows(body.numbers > grid.numbers[header_row])
