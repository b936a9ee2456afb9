"""Catches files that parse as statements without a header, but were meant otherwise."""

import re

import numpy as np

from kgzoo import KgzooError
from kgzoo_readers.grid import Grid
from kgzoo_readers.header import NAME_THE_COLUMNS

_OR_INSIST = "if it is read right, pass --format statements"
_COLUMN_NAME = re.compile(r"[^\W\d][\w ()-]*")
# With fewer rows, or more that stand alone, a row that stands alone is no surprise.
_FEWEST_ROWS = 20
# Ratios of distinct labels in the second column to those in the first that no graph has.
_MANY_RELATIONS, _MANY_PER_HEAD = 200, 10


def refuse_unknown_header(grid: Grid) -> None:
    """A first row of names that no other row uses, where every other relation recurs."""
    cells = grid.cells
    if len(cells) < _FEWEST_ROWS or not all(map(_COLUMN_NAME.fullmatch, cells.row(0))):
        return
    lone = np.bincount(cells.codes)[cells.codes] == 1
    if lone[: cells.lengths[0]].all() and lone[cells.starts + 1].sum() == 1:
        cause = f"{cells.row(0)} looks like a header; {NAME_THE_COLUMNS}; {_OR_INSIST}"
        raise grid.error(0, cause)


def refuse_tuples(grid: Grid) -> None:
    """In tuples the few labels of the first column stay there, and the second holds entities."""
    cells = grid.cells
    first, second, later = (
        np.bincount(codes, minlength=len(cells.texts)) > 0
        for codes in (
            cells.codes[cells.starts],
            cells.codes[cells.starts + 1],
            cells.codes[(cells.places > 1) & (cells.places % 2 == 0)],
        )
    )
    heads, relations, overlap = first.sum(), second.sum(), (second & later).sum()
    if relations <= heads or 10 * (first & later).sum() > heads:
        return
    crowded = relations >= max(_MANY_RELATIONS, _MANY_PER_HEAD * heads)
    if crowded or overlap >= max(2, relations / 10):
        raise KgzooError(
            f"{grid.source} would have {heads:,} heads and {relations:,} relations, so its first "
            f"column seems to be the relation: use --format tuples; {_OR_INSIST}"
        )
