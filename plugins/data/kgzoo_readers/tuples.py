"""Rows of a relation and its entities."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from kgzoo import KgzooError, Rows
from kgzoo_readers.column_names import PAIR_VALUE, plain
from kgzoo_readers.fact_tables import check_rows
from kgzoo_readers.grid import Grid
from kgzoo_readers.header import Header

_INSTANCE = re.compile(r"instance\d+")


def as_tuples(grid: Grid, header: Header | None) -> Rows:
    """The first two entities are head and tail; a later one's role is its position, from 3."""
    if header:
        grid = _entities_in_order(grid, header)
    elif _is_numbered(grid.cells):
        grid = grid.with_cells(grid.cells.keep_cells(grid.cells.places > 0))
    check_rows(grid, "a relation and two entities", cells_per_qualifier=1)
    if _has_positions_as_roles(grid.cells):
        cause = "these rows are statements, whose roles are positions; use --format statements"
        grid.refuse(grid.cells.lengths > 3, cause)
    width = int(grid.cells.lengths.max(initial=3))
    roles = {column: str(column) for column in range(3, width)}
    return _arrange(grid.cells, [1, 0, *range(2, width)], roles, width)


def _entities_in_order(grid: Grid, header: Header) -> Grid:
    if len(header.main) < 3:
        raise KgzooError(f"{grid.source}: tuples need a column for the relation")
    entities = header.numbered_entities
    named = [x for x, name in enumerate(header.names) if not re.fullmatch(r"(Unnamed: \d+)?", name)]
    others = [column for column in named if column not in header.main + entities]
    for name in (header.names[column] for column in others):
        if not PAIR_VALUE.fullmatch(plain(name)):
            raise KgzooError(
                f"{grid.source}: in tuples an entity's column is named like e3, not {name!r}; "
                "for a column to each role, leave out --format tuples"
            )
    head, tail, relation = header.main
    order, cells = [relation, head, tail, *entities, *others], grid.cells
    for before, column in pairwise(order):
        gap = (cells.column(before) == 0) & (cells.column(column) != 0)
        grid.refuse(gap, f"the column {header.names[before]!r} is empty")
    return grid.with_cells(_arrange(cells, order, {}, len(header.names)))


def _is_numbered(cells: Rows) -> bool:
    """JF17K's test file starts each line with a serial number."""
    first = (cells.texts[code] for code in cells.column(0))
    return bool((cells.lengths > 3).all()) and all(map(_INSTANCE.fullmatch, first))


def _has_positions_as_roles(cells: Rows) -> bool:
    """As `data split` writes tuples."""
    if not (cells.lengths % 2).all() or not (cells.lengths > 3).any():
        return False
    return all(cells.texts[code] in ("", "3") for code in np.unique(cells.column(3)).tolist())


def _arrange(cells: Rows, order: Sequence[int], roles: Mapping[int, str], width: int) -> Rows:
    """The filled cells of the columns in `order`, each after its role if it has one in `roles`.

    Cells past `width` follow, and other columns are left out.
    """
    columns = np.arange(max(width, int(cells.lengths.max(initial=0))))
    turns = np.where(columns < width, -1, columns)
    turns[list(order)] = np.arange(len(order))
    role_codes = np.zeros(len(columns), np.int32)
    role_codes[list(roles)] = len(cells.texts) + np.arange(len(roles))

    kept = ((turns[cells.places] >= 0) & (cells.codes != 0)).nonzero()[0]
    owners = cells.owners[kept]
    keys = owners.astype(np.int64) * len(columns) + turns[cells.places[kept]]
    kept = kept[keys.argsort(kind="stable")]
    pairs = np.stack([role_codes[cells.places[kept]], cells.codes[kept]], 1)
    lengths = np.bincount(owners, (pairs != 0).sum(1), len(cells)).astype(np.int64)
    return Rows([*cells.texts, *roles.values()], pairs[pairs != 0], lengths)
