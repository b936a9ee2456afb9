"""What the cells of a row mean."""

import logging
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from string import digits

import numpy as np

from kgzoo import MAX_QUALIFIERS, KgzooError, Rows
from kgzoo_readers.grid import Grid, Mask
from kgzoo_readers.header import SLOTS, Header, plain

log = logging.getLogger("kgzoo.readers")

_ROLE = re.compile(r"(qualifier|qual|q)?\d*(role|key|relation|property|r|k)?\d*")
_VALUE = re.compile(r"(qualifier|qual|q)?\d*(value|val|entity|node|arg|e|v|a)?\d*")
_INSTANCE = re.compile(r"instance\d+")
_USE_TUPLES = "for rows of a relation and its entities, use --format tuples"


def as_statements(grid: Grid, header: Header | None) -> Rows:
    if header:
        grid = _by_names(grid, header)
    _check(grid, "a head, a relation and a tail", cells_per_qualifier=2)
    advice = f"{_USE_TUPLES}, and for a column to each role, add a header"
    if header:
        advice = "does a label need quotes, or a column a name?"
    grid.refuse(
        grid.cells.lengths % 2 == 0,
        lambda cells: f"{len(cells)} cells, so the role {cells[-1]!r} has no value; {advice}",
    )
    return grid.cells


def as_tuples(grid: Grid, header: Header | None) -> Rows:
    """The first two entities are head and tail; a later one's role is its position, from 3."""
    if header:
        grid = _entities_in_order(grid, header)
    elif _is_numbered(grid.cells):
        grid = grid.with_cells(grid.cells.keep_cells(grid.cells.places > 0))
    _check(grid, "a relation and two entities", cells_per_qualifier=1)
    if _has_positions_as_roles(grid.cells):
        cause = "these rows are statements, whose roles are positions; use --format statements"
        grid.refuse(grid.cells.lengths > 3, cause)
    width = int(grid.cells.lengths.max(initial=3))
    roles = {column: str(column) for column in range(3, width)}
    return _arrange(grid.cells, [1, 0, *range(2, width)], roles, width)


def _by_names(grid: Grid, header: Header) -> Grid:
    """Two columns named as `role1` and `value1` make a pair. Any other column is a role."""
    cells, names, width = grid.cells, header.names, len(header.names)
    for slot, column in zip(SLOTS, header.main, strict=True):
        grid.refuse(cells.column(column) == 0, f"no {slot} in the column {names[column]!r}")
    roles, further = {}, header.further
    while further:
        column, *further = further
        if further and _is_pair(names[column], names[further[0]], grid.names is not None):
            value, *further = further
            half = (cells.column(column) == 0) != (cells.column(value) == 0)
            grid.refuse(half, f"only one of {names[column]!r} and {names[value]!r} is filled")
        else:
            roles[column] = _role(names[column]) if grid.names is None else names[column]
    if grid.names is None:
        _refuse_misfits(grid, header, roles)
    if roles:
        log.info("%s: the roles from columns are %s.", grid.source, ", ".join(roles.values()))
    # Pairs may follow a header that names only the main columns, but not the tail of a sentence.
    beyond = cells.places >= width
    if beyond.any():
        grid.refuse(
            cells.rows_with(beyond & ((cells.codes == 0) | bool(roles))) | _are_cut(grid, width),
            lambda row: f"{len(row)} cells, but the header has {width}; does a label need quotes?",
        )
    return grid.with_cells(_arrange(cells, header.main + header.further, roles, width))


def _are_cut(grid: Grid, width: int) -> Mask:
    """Rows that are too long, with a space after some of their delimiters but not all."""
    return np.asarray((grid.cells.lengths > width) & np.isin(grid.numbers, grid.unevenly_spaced))


def _is_pair(first: str, second: str, strictly: bool) -> bool:
    keys = plain(first), plain(second)
    if strictly:
        return [key.rstrip(digits) for key in keys] == ["role", "value"]
    if not all(keys) or any(key.isdigit() for key in keys):
        return False
    return bool(_ROLE.fullmatch(keys[0]) and _VALUE.fullmatch(keys[1]))


def _role(name: str) -> str:
    """Words are typed in any letter case. Identifiers, such as P580 or an IRI, are not."""
    return name if re.search(r"[\d:/]", name) else name.lower()


def _refuse_misfits(grid: Grid, header: Header, roles: Mapping[int, str]) -> None:
    if entities := [header.names[column] for column in header.entities if column in roles]:
        raise KgzooError(f"{grid.source} has a column {entities[0]!r}; {_USE_TUPLES}")
    if {"role", "value"} <= set(roles.values()):
        raise KgzooError(f"{grid.source}: a pair of columns must be role, then value")


def _entities_in_order(grid: Grid, header: Header) -> Grid:
    others = [column for column in header.further if column not in header.entities]
    for name in (header.names[column] for column in others):
        if not _VALUE.fullmatch(plain(name)):
            raise KgzooError(
                f"{grid.source}: in tuples an entity's column is named like e3, not {name!r}; "
                "for a column to each role, leave out --format tuples"
            )
    head, relation, tail = header.main
    order, cells = [relation, head, tail, *header.entities, *others], grid.cells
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


def _check(grid: Grid, needed: str, cells_per_qualifier: int) -> None:
    cells = grid.cells
    grid.refuse(cells.lengths < 3, lambda row: f"expected {needed}, found only {row}")
    grid.refuse(cells.rows_with(cells.codes == 0), lambda row: f"cell {row.index('') + 1} is empty")
    grid.refuse(
        (cells.lengths - 3) // cells_per_qualifier > MAX_QUALIFIERS,
        lambda row: (
            f"{(len(row) - 3) // cells_per_qualifier} qualifiers; the limit is {MAX_QUALIFIERS}"
        ),
    )
