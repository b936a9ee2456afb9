"""Statements from a table whose columns have their meanings."""

import json
import shlex
from collections.abc import MutableMapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kgzoo import TRUTH_VALUES, Metadata, Rows, Statements, split_types
from kgzoo_readers.column_choice import SLOTS
from kgzoo_readers.grid import Column, Grid, Ints, Mask
from kgzoo_readers.layout import EDGE_ID, JSON_WEIGHT, PAIR, Layout
from kgzoo_readers.missing import Cleaner
from kgzoo_readers.values import MISSING, WHOLE, all_match, as_numbers, packed

ONLY_RELATION = "linked_to"

Cells = tuple[Ints, Ints]  # rows, and a code for each


def edge_statements(
    grid: Grid, layout: Layout, earlier: MutableMapping[str, str]
) -> tuple[Grid, Statements]:
    """The statements, and the same as a grid with their rows' numbers."""
    cleaner = Cleaner(grid, earlier)
    main = np.stack([_main_column(grid, layout, slot, cleaner) for slot in SLOTS], 1)
    cleaner.entities = main[:, ::2]
    cells = _qualifiers(grid, layout, cleaner)
    is_fact = np.ones(len(grid), bool)
    if (place := layout.first(EDGE_ID)) is not None and not all_match(WHOLE, grid.column(place)):
        # In KGTK, an edge from another edge's id is a qualifier of that.
        row_of = np.full(len(cleaner.texts), -1)
        row_of[grid.codes(place)] = np.arange(len(grid))
        owners = row_of[main[:, 0]]
        is_fact = (owners < 0) | (owners == np.arange(len(grid)))
        cells.append((owners[~is_fact].repeat(2), main[~is_fact, 1:].ravel()))
    entities, relations = _metadata(grid, layout, main, cleaner.texts)
    rows = _joined(cleaner.texts, main, cells)
    statements = Statements(
        rows, _weights(grid, layout), _falsity(grid, layout), entities, relations
    )
    return grid.with_cells(rows).keep_rows(is_fact), statements.keep_rows(is_fact)


def _main_column(grid: Grid, layout: Layout, slot: str, cleaner: Cleaner) -> Ints:
    if (place := layout.first(slot)) is None:
        return np.full(len(grid), cleaner.add(ONLY_RELATION), np.int32)
    if grid.places is not None:
        several = np.bincount(grid.column(place).rows, minlength=len(grid)) > 1
        grid.refuse(several, f"{layout.names[place]!r} is a list, where a label is expected")
    codes = cleaner.of_main_column(place, layout.names[place])
    grid.refuse(codes == 0, f"no {slot} in the column {layout.names[place]!r}")
    if (namespace := layout.first(f"{slot}_namespace")) is None:
        return codes
    grid.refuse((spaces := grid.codes(namespace)) == 0, f"no {layout.names[namespace]!r}")
    picks, pairs = pd.factorize(packed(spaces, codes))
    texts = cleaner.texts
    labels = [
        cleaner.add(f"{texts[pair >> 32]}:{texts[pair & 2**32 - 1]}") for pair in pairs.tolist()
    ]
    return np.array(labels, np.int32)[picks]


def _qualifiers(grid: Grid, layout: Layout, cleaner: Cleaner) -> list[Cells]:
    cells, names, pairs = [], layout.names, layout.all(PAIR)
    rows: Ints
    value_of = dict(zip(pairs[::2], pairs[1::2], strict=True))
    for place in sorted([*layout.all("role"), *value_of]):
        if place in value_of:
            roles, values = (cleaner.of_pair_column(x) for x in (place, value_of[place]))
            cause = f"only one of {names[place]!r} and {names[value_of[place]]!r} is filled"
            grid.refuse((roles == 0) != (values == 0), cause)
            rows = roles.nonzero()[0]
            roles, values = roles[rows], values[rows]
        else:
            rows, values = cleaner.of_role_column(place, names[place])
            roles = np.full(len(rows), cleaner.add(names[place]), np.int32)
        cells.append((rows.repeat(2), np.stack([roles, values], 1).ravel()))
    return cells + _beyond_the_header(grid, layout)


def _beyond_the_header(grid: Grid, layout: Layout) -> list[Cells]:
    """Pairs may follow a header that names no role, but not the rest of a label with commas."""
    cells, width = grid.cells, len(layout.names)
    if grid.places is not None or not (is_long := cells.lengths > width).any():
        return []
    beyond = cells.places >= width
    has_further = bool(layout.reasons) or len(layout.all(*SLOTS, PAIR, "weight", "ignore")) < width
    grid.refuse(
        cells.rows_with(beyond & ((cells.codes == 0) | has_further))
        | (is_long & np.isin(grid.numbers, grid.unevenly_spaced)),
        lambda row: f"{len(row)} cells, but the header has {width}; does a label need quotes?",
    )
    return [(cells.owners[beyond], cells.codes[beyond])]


def _joined(texts: list[str], main: Ints, cells: list[Cells]) -> Rows:
    if not cells:
        return Rows(texts, main.ravel(), np.full(len(main), len(SLOTS)))
    rows, codes = map(np.concatenate, zip(*cells, strict=True))
    lengths = np.bincount(rows, minlength=len(main))
    starts = (lengths.cumsum() - lengths).repeat(len(SLOTS))
    codes = np.insert(codes[rows.argsort(kind="stable")], starts, main.ravel())
    return Rows(texts, codes, lengths + len(SLOTS))


def _weights(grid: Grid, layout: Layout) -> NDArray[np.float64] | None:
    if (place := layout.first("weight", JSON_WEIGHT)) is None:
        return None
    column, name = grid.column(place), layout.names[place]
    if layout.meanings[place] == JSON_WEIGHT:
        picks, codes = pd.factorize(column.codes)
        column = Column(
            column.rows, picks, [_weight_in(column.texts[code]) for code in codes.tolist()]
        )
    weights = as_numbers(grid, column, "weight")
    options = [f"--columns {shlex.quote(f'{x}={name}')}" for x in ("truth", "role", "ignore")]
    cause = f"a weight must be from 0 to 1e30; for another meaning, pass {', or '.join(options)}"
    grid.refuse((weights < 0) | (weights > 1e30), cause)
    return weights


def _weight_in(record: str) -> str:
    try:
        return str(json.loads(record).get("weight"))
    except (ValueError, AttributeError, RecursionError):
        return record[:60]


def _falsity(grid: Grid, layout: Layout) -> Mask | None:
    is_false = None
    for place in layout.all("truth", "negated"):
        is_negation, codes = layout.meanings[place] == "negated", grid.codes(place)
        said = {x: TRUTH_VALUES.get(grid.cells.texts[x].lower()) for x in np.unique(codes).tolist()}
        unclear = [x for x, truth in said.items() if truth is None and (x or not is_negation)]
        grid.refuse(np.isin(codes, unclear), f"{layout.names[place]!r} is neither true nor false")
        own = np.isin(codes, [code for code, truth in said.items() if truth == is_negation])
        is_false = own if is_false is None else is_false | own
    return is_false


def _metadata(
    grid: Grid, layout: Layout, main: Ints, texts: list[str]
) -> tuple[Metadata, Metadata]:
    entities, relations = Metadata(), Metadata()
    for slot, labels, found in zip(SLOTS, main.T, (entities, relations, entities), strict=True):
        for place in layout.all(f"{slot}_name"):
            describe(found, "name", grid.column(place), labels, texts)
        for place in layout.all(f"{slot}_type", f"{slot}_namespace"):
            describe(found, "type", grid.column(place), labels, texts)
    return entities, relations


def describe(found: Metadata, what: str, column: Column, labels: Ints, texts: list[str]) -> None:
    """Adds the "name" or "type" in `column` to each row's label."""
    for pair in pd.unique(packed(labels[column.rows], column.codes)).tolist():
        label, text = texts[pair >> 32], texts[pair & 2**32 - 1]
        if what == "name" and text != "\\N":
            found.names.setdefault(label, " ".join(text.split()))
        elif text not in MISSING:
            found.types[label] = list(
                dict.fromkeys([*found.types.get(label, ()), *split_types(text)])
            )
