"""What the cells of a row mean."""

import re
from collections.abc import Iterator
from pathlib import Path

from kgzoo import MAX_QUALIFIERS, Reader, Statement
from kgzoo_readers.delimited import Row, line_error, read_rows

_SUFFIX = r"[ _-]?(id|label|name|entity|node|type)?"
_HEAD = re.compile(
    rf"(head|subject|subj|source|src|from|h|s){_SUFFIX}|(entity|node|e)[ _-]?[01]", re.I
)
_RELATION = re.compile(
    rf"(relation|relationship|rel|predicate|pred|property|edge|label|type|r|p){_SUFFIX}", re.I
)
_TAIL = re.compile(rf"(tail|object|obj|target|dst|to|t|o){_SUFFIX}|(entity|node|e)[ _-]?[12]", re.I)
_QUALIFIER = re.compile(
    r"((qualifiers?|qual|q)[ _-]?\d*[ _-]?)?(role|key|relation|value|entity)?[ _-]?\d*", re.I
)
_INSTANCE = re.compile(r"instance\d+")


class Statements(Reader):
    def read(self, path: Path) -> Iterator[Statement]:
        rows = list(read_rows(path, self.options.encoding))
        if header := _take_header(rows):
            (number, names), order = header
            if named := [name for name in names[3:] if not _QUALIFIER.fullmatch(name)]:
                cause = f"after the third column come pairs of role and value, not {named[0]!r}"
                raise line_error(path, number, cause)
        for number, cells in rows:
            _check(path, number, cells, "a head, a relation and a tail", (len(cells) - 3) // 2)
            if len(cells) % 2 == 0:
                cause = (
                    f"{len(cells)} cells, so the role {cells[-1]!r} has no value; "
                    "for lines of a relation and its entities, use --format tuples"
                )
                raise line_error(path, number, cause)
            yield [*(cells[column] for column in order), *cells[3:]] if header else cells


class Tuples(Reader):
    """The first two entities are head and tail; a later one's role is its position, from 3."""

    positional_roles = True

    def read(self, path: Path) -> Iterator[Statement]:
        rows = list(read_rows(path, self.options.encoding))
        header = _take_header(rows)
        head, relation, tail = header[1] if header else (1, 0, 2)
        # JF17K's test file starts each line with a serial number.
        if all(len(cells) > 3 and _INSTANCE.fullmatch(cells[0]) for _, cells in rows):
            rows = [(number, cells[1:]) for number, cells in rows]
        for number, cells in rows:
            _check(path, number, cells, "a relation and two entities", len(cells) - 3)
            statement = [cells[head], cells[relation], cells[tail]]
            for position, value in enumerate(cells[3:], 3):
                statement += str(position), value
            yield statement


def _take_header(rows: list[Row]) -> tuple[Row, list[int]] | None:
    """Removes a header, if `rows` start with one, and finds its head, relation and tail columns."""
    names = rows[0][1][:3] if rows else []
    order: list[int] = []
    for pattern in _HEAD, _RELATION, _TAIL:
        order += [i for i, name in enumerate(names) if i not in order and pattern.fullmatch(name)][
            :1
        ]
    if len(order) < 3:
        return None
    # Short names such as `e1` and `r` can be labels. Then they occur again, in other facts.
    labels = set(names)
    if (
        any(not labels.isdisjoint(cells) for _, cells in rows[1:] if cells != rows[0][1])
        and min(map(len, names)) < 3
    ):
        return None
    header = rows[0]
    rows[:] = [row for row in rows if row[1] != header[1]]
    return header, order


def _check(path: Path, number: int, cells: list[str], needed: str, qualifiers: int) -> None:
    if len(cells) < 3:
        raise line_error(path, number, f"expected {needed}, found only {cells}")
    if "" in cells:
        raise line_error(path, number, f"cell {cells.index('') + 1} is empty")
    if qualifiers > MAX_QUALIFIERS:
        raise line_error(path, number, f"{qualifiers} qualifiers; the limit is {MAX_QUALIFIERS}")
