"""What the cells of a row mean."""

import re
from collections.abc import Iterator
from pathlib import Path

from kgzoo import MAX_QUALIFIERS, Reader, Statement
from kgzoo_readers.delimited import line_error, read_rows
from kgzoo_readers.header import apply_header

_ROLE = re.compile(r"(qualifier|qual|q)?\d*(role|key|relation|property|r|k)?\d*")
_VALUE = re.compile(r"(qualifier|qual|q)?\d*(value|val|entity|node|arg|e|v|a)?\d*")
_INSTANCE = re.compile(r"instance\d+")


class _Delimited(Reader):
    def read_pairs(self, path: Path) -> Iterator[tuple[str, str]]:
        rows = list(read_rows(path, self.options.encoding, fewest_cells=2))
        for number, cells in rows:
            if len(cells) != 2 or "" in cells:
                cause = f"expected a label from each domain, found {cells}"
                raise line_error(path, number, cause)
            yield cells[0], cells[1]


class Statements(_Delimited):
    def read(self, path: Path) -> Iterator[Statement]:
        rows = apply_header(
            path,
            list(read_rows(path, self.options.encoding)),
            ("head", "relation", "tail"),
            lambda place, name: bool((_VALUE if place % 2 else _ROLE).fullmatch(name)),
            "beside head, relation and tail there can only be pairs of role, then value",
        )
        for number, cells in rows:
            _check(path, number, cells, "a head, a relation and a tail", (len(cells) - 3) // 2)
            if len(cells) % 2 == 0:
                cause = (
                    f"{len(cells)} cells, so the role {cells[-1]!r} has no value; "
                    "for lines of a relation and its entities, use --format tuples"
                )
                raise line_error(path, number, cause)
            yield cells


class Tuples(_Delimited):
    """The first two entities are head and tail; a later one's role is its position, from 3."""

    positional_roles = True

    def read(self, path: Path) -> Iterator[Statement]:
        rows = apply_header(
            path,
            list(read_rows(path, self.options.encoding)),
            ("relation", "head", "tail"),
            lambda place, name: bool(_VALUE.fullmatch(name)),
            "beside the relation there can only be entities, named like e3",
        )
        # JF17K's test file starts each line with a serial number.
        if all(len(cells) > 3 and _INSTANCE.fullmatch(cells[0]) for _, cells in rows):
            rows = [(number, cells[1:]) for number, cells in rows]
        for number, cells in rows:
            _check(path, number, cells, "a relation and two entities", len(cells) - 3)
            statement = [cells[1], cells[0], cells[2]]
            for position, value in enumerate(cells[3:], 3):
                statement += str(position), value
            yield statement


def _check(path: Path, number: int, cells: list[str], needed: str, qualifiers: int) -> None:
    if len(cells) < 3:
        raise line_error(path, number, f"expected {needed}, found only {cells}")
    if "" in cells:
        raise line_error(path, number, f"cell {cells.index('') + 1} is empty")
    if qualifiers > MAX_QUALIFIERS:
        raise line_error(path, number, f"{qualifiers} qualifiers; the limit is {MAX_QUALIFIERS}")
