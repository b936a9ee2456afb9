"""From a table's cells to statements: each column gets one meaning, and each row gives a fact."""

import logging
from collections.abc import MutableMapping
from dataclasses import replace

import numpy as np

from kgzoo import MAX_QUALIFIERS, Metadata, Rows, Statements, node_metadata
from kgzoo_readers.column_choice import SLOTS, ColumnChoice
from kgzoo_readers.edges import edge_statements
from kgzoo_readers.entity_table import entity_layout, entity_statements
from kgzoo_readers.grid import Grid
from kgzoo_readers.header import Header, take_header
from kgzoo_readers.layout import EMPTY, PAIR, Layout
from kgzoo_readers.misreading import refuse_tuples, refuse_unknown_header
from kgzoo_readers.with_header import USE_TUPLES, layout_by_header
from kgzoo_readers.without_header import (
    layout_by_numbers,
    layout_by_values,
    layout_in_order,
    words_of,
)

log = logging.getLogger("kgzoo.readers")


def table_statements(
    grid: Grid, columns: str | None, earlier: MutableMapping[str, str], is_guess: bool = False
) -> Statements:
    """`earlier` has what was decided for the graph's other files, and gains what is decided now."""
    choice = ColumnChoice.parse(columns)
    header, grid = take_header(grid, choice, earlier)
    if not len(grid):
        return Statements(Rows.of([]))
    if grid.is_spaced:
        width = len(header.names) if header else grid.cells.lengths[0]
        cause = "if spaces separate the cells, every line needs as many; else use tabs or commas"
        grid.refuse(
            grid.cells.lengths != width, lambda row: f"{len(row)} words after {width}; {cause}"
        )
    if header and choice.in_order and not header.chosen:
        return _without_header(grid, choice, earlier, is_guess=False)
    if header:
        return _with_header(grid, header, earlier)
    if is_guess and not choice.pairs:
        refuse_unknown_header(grid)
    return _without_header(grid, choice, earlier, is_guess and not choice)


def _with_header(grid: Grid, header: Header, earlier: MutableMapping[str, str]) -> Statements:
    nodes = Metadata()
    if header.ends:
        grid, nodes = _take_node_rows(grid, header)
        layout = layout_by_header(grid, header, earlier)
    else:
        layout = entity_layout(header, earlier)
    meanings = {header.names[place].lower(): x for place, x in layout.meanings.items()}
    decided = {name: x for name, x in meanings.items() if name and x not in (PAIR, EMPTY)}
    if not decided.items() <= earlier.items() and list(decided) != list(decided.values()):
        _say(grid, layout)
    earlier.update(decided)
    if not header.ends:
        return entity_statements(grid, layout, earlier)
    grid, statements = edge_statements(grid, layout, earlier)
    _check_statements(grid, "does a label need quotes, or a column a name?")
    return replace(statements, entities=nodes | statements.entities)


def _without_header(
    grid: Grid, choice: ColumnChoice, earlier: MutableMapping[str, str], is_guess: bool
) -> Statements:
    key = f"={grid.cells.width} columns"
    layout: Layout | None
    if choice.in_order:
        layout = layout_in_order(list(choice.in_order))
    elif choice:
        layout = layout_by_numbers(grid, choice)
    elif key in earlier:
        layout = layout_in_order(earlier[key].split(",")) if earlier[key] else None
    elif (layout := layout_by_values(grid, is_guess)) and earlier.get("=said") != str(layout):
        _say(grid, layout)
        earlier["=said"] = str(layout)
    if layout is None:
        advice = f"{USE_TUPLES}; for a further column, add a header, or give each column's meaning"
        _check_statements(grid, f"{advice}, as in --columns head,relation,tail,weight")
        if is_guess:
            refuse_tuples(grid)
        earlier[key] = ""
        return Statements(grid.cells)
    if choice or len(layout.names) != len(SLOTS):
        earlier[key] = ",".join(words_of(layout))
    if layout.all("entity"):
        return entity_statements(grid, layout, earlier)
    grid, statements = edge_statements(grid, layout, earlier)
    _check_statements(grid, "--columns must give each column's meaning")
    if is_guess and layout.first("head") == 0 and layout.first("relation") == 1:
        refuse_tuples(grid)
    return statements


def _say(grid: Grid, layout: Layout) -> None:
    log.info("%s is read as: %s. --columns can change that.", grid.source, layout)


def _take_node_rows(grid: Grid, header: Header) -> tuple[Grid, Metadata]:
    """Neo4j's APOC writes a row for each node, and then one for each edge."""
    if grid.places is not None or grid.codes(header.main[0]).all():
        return grid, Metadata()
    main = [grid.codes(place) for place in header.main]
    is_node = ~np.any(main, 0)
    cells, nodes = grid.cells, grid.cells.keep_rows(is_node)
    ends = np.unique(np.concatenate(main[:2])[np.tile(~is_node, 2)])
    if not len(ends) or np.isin(ends, nodes.codes).mean() < 0.5:
        return grid, Metadata()
    labels = {cells.texts[code] for code in ends.tolist()}
    found = node_metadata(Rows.concat([Rows.of([header.names]), nodes]), labels.__contains__)
    return grid.keep_rows(~is_node), found


def _check_statements(grid: Grid, advice: str) -> None:
    check_rows(grid, "a head, a relation and a tail", cells_per_qualifier=2)
    grid.refuse(
        grid.cells.lengths % 2 == 0,
        lambda cells: f"{len(cells)} cells, so the role {cells[-1]!r} has no value; {advice}",
    )


def check_rows(grid: Grid, needed: str, cells_per_qualifier: int) -> None:
    cells = grid.cells
    grid.refuse(
        cells.lengths < 3, lambda row: f"expected {needed}, found only {[x[:60] for x in row]}"
    )
    if not cells.codes.all():
        grid.refuse(
            cells.rows_with(cells.codes == 0), lambda row: f"cell {row.index('') + 1} is empty"
        )
    grid.refuse(
        (cells.lengths - 3) // cells_per_qualifier > MAX_QUALIFIERS,
        lambda row: (
            f"{(len(row) - 3) // cells_per_qualifier} qualifiers; the limit is {MAX_QUALIFIERS}"
        ),
    )
