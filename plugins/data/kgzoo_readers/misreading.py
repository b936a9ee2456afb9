"""Catches files that parse as statements without a header, but were meant otherwise."""

import logging
import re
import shlex

import numpy as np

from kgzoo import KgzooError
from kgzoo_readers.column_names import ROW_IDS, plain
from kgzoo_readers.grid import Grid
from kgzoo_readers.header import NAME_THE_COLUMNS, slots_named
from kgzoo_readers.values import FEWEST_ROWS

log = logging.getLogger("kgzoo.readers")

_OR_INSIST = "if it is read right, pass --format statements"
_COLUMN_NAME = re.compile(r"[:?#]?[^\W\d][\w ().:-]*")
# Ratios of distinct labels in the second column to those in the first that no graph has.
_MANY_RELATIONS, _MANY_PER_HEAD = 200, 10


def refuse_unknown_header(grid: Grid) -> None:
    """A first row of names that no other row uses, in a file whose labels do recur."""
    cells = grid.cells
    if len(cells) < 2 or len(names := cells.row(0)) < 3:
        return
    lone = np.bincount(cells.codes) == 1
    # As pandas writes a frame whose columns have no names.
    counts_up = names == list(map(str, range(len(names))))
    counts_up &= not any(map(str.isdigit, cells.row(1)))
    are_names = counts_up or all(map(_COLUMN_NAME.fullmatch, names))
    if not are_names or not lone[cells.codes[: len(names)]].all():
        return
    # The relations may be in another column, so any will do whose other labels all recur.
    stands_out = any(lone[cells.column(place)].sum() == 1 for place in range(3))
    has_row_each = len(np.unique(cells.column(0))) == len(cells)
    is_catalogue = has_row_each and (
        plain(names[0]) in (*ROW_IDS, "name", "title") or len(names) > 3
    )
    is_clear = counts_up or slots_named(names) == 2 or (stands_out and len(cells) >= FEWEST_ROWS)
    if is_clear or (is_catalogue and (len(cells) >= FEWEST_ROWS or plain(names[0]) in ROW_IDS)):
        option = shlex.quote(f"entity={names[0]}")
        advice = f"for a row for each entity, pass --columns {option}; else " * has_row_each
        cause = f"{names[:20]} looks like a header; {advice}{NAME_THE_COLUMNS}; {_OR_INSIST}"
        raise grid.error(0, cause)
    if stands_out:
        log.warning("%s is read as a fact. If it is a header, %s.", grid.place(0), NAME_THE_COLUMNS)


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
    heads, relations, overlap = (int(each.sum()) for each in (first, second, second & later))
    if relations <= heads or 10 * (first & later).sum() > heads:
        return
    crowded = relations >= max(_MANY_RELATIONS, _MANY_PER_HEAD * heads)
    # One subject's description also has a new relation in nearly every row.
    varied = heads > 1 and relations >= max(FEWEST_ROWS, 0.6 * len(cells), 1.5 * heads)
    finding = (
        f"{grid.source} has {heads:,} heads and {relations:,} relations; if its first column is "
        "the relation, use --format tuples"
    )
    if crowded or varied or overlap >= max(2, relations / 10):
        raise KgzooError(f"{finding}; {_OR_INSIST}")
    if relations >= 2 * heads and len(cells) > 2:
        log.warning("%s.", finding)
