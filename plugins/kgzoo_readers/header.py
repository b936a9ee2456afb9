"""Recognises a header, and puts the columns that it names in order."""

import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from kgzoo_readers.delimited import Row, line_error, without_empty_end

log = logging.getLogger("kgzoo.readers")

_SUFFIX = "(id|label|name|entity|node|type)?"
_MAIN = {
    "head": re.compile(f"(head|subject|subj|source|src|from|h|s){_SUFFIX}"),
    "relation": re.compile(
        f"(relation|relationship|rel|predicate|pred|property|edge|r|p){_SUFFIX}|type|label"
    ),
    "tail": re.compile(f"(tail|object|obj|target|dst|to|t|o){_SUFFIX}"),
}
_NUMBERED = re.compile(r"(?:entity|node|arg|e)(\d+)")
# Below this length a column's name, such as `r` or `e1`, may be a label: if so, it recurs.
_SHORT = 3


def apply_header(
    path: Path, rows: list[Row], layout: Sequence[str], fits: Callable[[int, str], bool], rule: str
) -> list[Row]:
    """`rows` without their header, if they have one, and with the main columns as in `layout`.

    `fits` says whether a name suits the nth further column, and `rule` explains it. Columns
    without a name, such as a DataFrame's index, are left out.
    """
    number, header = rows[0] if rows else (0, [])
    names = [re.sub(r"[\W_]", "", cell.lower()) for cell in header]
    numbered = {
        column: int(match[1])
        for column, name in enumerate(names)
        if (match := _NUMBERED.fullmatch(name))
    }
    entities = sorted(numbered, key=numbered.__getitem__)
    main = {}
    for slot, pattern in _MAIN.items():
        if named := [column for column, name in enumerate(names) if pattern.fullmatch(name)]:
            main[slot] = named[0]
        elif slot != "relation" and entities:
            main[slot] = entities.pop(0)
        else:
            return rows
    body = [row for row in rows if row[1] != header]
    labels = {header[column] for column in main.values()}
    if min(map(len, labels)) < _SHORT and any(labels.intersection(cells) for _, cells in body):
        return rows

    further = entities + [
        i for i, cell in enumerate(header) if cell and i not in (*main.values(), *entities)
    ]
    for place, column in enumerate(further):
        if not fits(place, names[column]):
            raise line_error(path, number, f"{rule}, so the column {header[column]!r} has no place")
    log.info("%s: line %d is a header.", path, number)
    order = [*(main[slot] for slot in layout), *further]
    return [(line, _reorder(cells, order, len(header))) for line, cells in body]


def _reorder(cells: list[str], order: Sequence[int], named: int) -> list[str]:
    ordered = [cells[column] if column < len(cells) else "" for column in order] + cells[named:]
    return without_empty_end(ordered)
