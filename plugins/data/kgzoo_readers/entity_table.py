"""Tables with a row for each entity, and a column for each relation."""

from collections.abc import MutableMapping

import numpy as np

from kgzoo import Metadata, Rows, Statements
from kgzoo_readers.column_names import plain
from kgzoo_readers.edges import describe
from kgzoo_readers.grid import Grid
from kgzoo_readers.header import Header
from kgzoo_readers.layout import Layout
from kgzoo_readers.missing import Cleaner

_USUAL_MEANINGS = {"": "ignore", "unnamed0": "ignore"} | dict.fromkeys(
    ["name", "title", "label"], "name"
)


def entity_layout(header: Header, earlier: MutableMapping[str, str]) -> Layout:
    layout = Layout(header.names, dict(header.chosen))
    for place, name in enumerate(header.names):
        usual = _USUAL_MEANINGS.get(plain(name), "relation")
        usual = "relation" if usual == "name" and layout.all("name") else usual
        before = earlier.get(name.lower())
        layout.meanings.setdefault(place, before if before in ("name", "type", "ignore") else usual)
    return layout


def entity_statements(grid: Grid, layout: Layout, earlier: MutableMapping[str, str]) -> Statements:
    cleaner, names, (own,) = Cleaner(grid, earlier), layout.names, layout.all("entity")
    cleaner.entities = heads = cleaner.of_main_column(own, names[own])
    grid.refuse(heads == 0, f"no entity in the column {names[own]!r}")
    if grid.places is None:
        cause = f"more cells than the header's {len(names)}; does a label need quotes?"
        grid.refuse(grid.cells.lengths > len(names), cause)
    triples, owners = [np.zeros((0, 3), np.int32)], [heads[:0]]
    for place in layout.all("relation", "role"):
        rows, codes = cleaner.of_role_column(place, names[place])
        distinct, picks = np.unique_inverse(codes)
        lists = _lists([cleaner.texts[code] for code in distinct.tolist()], names[place], earlier)
        tails = lists.take(picks)
        own_codes = np.array([0, *map(cleaner.add, lists.texts[1:])], np.int32)[tails.codes]
        owners.append(rows := rows.repeat(tails.lengths))
        relation = np.full(len(rows), cleaner.add(names[place]), np.int32)
        triples.append(np.stack([heads[rows], relation, own_codes], 1))
    found = Metadata()
    for place in layout.all("name", "type"):
        describe(found, layout.meanings[place], grid.column(place), heads, cleaner.texts)
    main = np.concatenate(triples)[np.concatenate(owners).argsort(kind="stable")]
    return Statements(Rows(cleaner.texts, main.ravel(), np.full(len(main), 3)), entities=found)


def _lists(cells: list[str], name: str, earlier: MutableMapping[str, str]) -> Rows:
    """A bar always separates several values. A semicolon or comma does if the pieces recur."""

    def split(mark: str) -> Rows:
        return Rows.of([x.strip() for x in cell.split(mark) if x.strip()] for cell in cells)

    key = f"{name.lower()}=separator"
    if key not in earlier:
        marks = [] if any("|" in cell for cell in cells) else ";,"
        earlier[key] = next((x for x in marks if len(split(x).texts) - 1 < len(cells)), "|")
    return split(earlier[key])
