"""Finds what separates the cells of a text file."""

import re
from collections.abc import Sequence

from kgzoo import KgzooError
from kgzoo_readers.column_choice import ColumnChoice
from kgzoo_readers.comments import COMMENT
from kgzoo_readers.header import Header

SPACE = " "
EXCELS_HINT = re.compile(r"sep=([\t,;|])")

_NAMED = {"tab": "\t", "\\t": "\t", "space": SPACE}
_QUOTED = re.compile(r'"[^"]*"')
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")


def named_delimiter(name: str) -> str:
    if len(delimiter := _NAMED.get(name, name)) != 1 or delimiter in '"\r\n':
        raise KgzooError(f"--delimiter must be one character, tab or space, not {name!r}")
    return delimiter


def find_delimiter(lines: Sequence[str], fewest_cells: int, choice: ColumnChoice) -> str:
    """That of the header, or else of most of these lines. Raises ValueError between two."""
    if hint := EXCELS_HINT.match(lines[0]):
        return hint[1]
    lines = [line for line in lines if line.strip(" ,;")] or lines
    for line in lines:
        for mark in "\t,;|":
            header = Header.parse(line.split(mark), choice) if mark in line else None
            if header and header.relations:
                return mark
    lines = [line for line in lines if not COMMENT.match(line)] or lines
    if 2 * sum("\t" in line.strip() for line in lines) >= len(lines):
        return "\t"
    bare = [_QUOTED.sub("", line) for line in lines]
    for needed in fewest_cells - 1, 1:
        if marks := [x for x in ",;|" if 2 * sum(y.count(x) >= needed for y in bare) >= len(bare)]:
            return _likeliest(marks, bare)
    return SPACE


def _likeliest(marks: list[str], lines: list[str]) -> str:
    if len(marks) > 1 and not any("," in _DECIMAL_COMMA.sub("", line) for line in lines):
        marks = [mark for mark in marks if mark != ","]
    for some in lines[1:], lines:  # the first may be a title
        marks = [x for x in marks if len({line.count(x) for line in some}) <= 1] or marks
    if {",", ";"} <= set(marks):
        raise ValueError(
            "commas or semicolons could separate these cells; pass --delimiter , or --delimiter ';'"
        )
    return marks[0]
