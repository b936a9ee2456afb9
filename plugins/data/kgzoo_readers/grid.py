"""A table's cells, whichever kind of file they came from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kgzoo import KgzooError, Rows

Mask = NDArray[np.bool_]
Ints = NDArray[np.signedinteger]


@dataclass(frozen=True)
class Column:
    """The filled cells of one column."""

    rows: Ints
    codes: Ints
    texts: Sequence[str]

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def distinct(self) -> Ints:
        return np.asarray(pd.unique(self.codes))

    def values(self) -> Iterator[str]:
        """Each text once."""
        return map(self.texts.__getitem__, self.distinct)

    def without(self, codes: Sequence[int]) -> "Column":
        kept = ~np.isin(self.codes, codes)
        return Column(self.rows[kept], self.codes[kept], self.texts) if len(codes) else self


@dataclass(frozen=True)
class Grid:
    cells: Rows
    numbers: NDArray[Any]
    """What the user calls each row."""
    source: str
    unit: str = "line"
    names: list[str] | None = None
    """The columns' names, if they are not among the rows."""
    places: Ints | None = None
    """Each cell's column, where rows are records that leave some out or fill one several times."""
    unevenly_spaced: Sequence[int] = ()
    """The numbers of rows in which a space follows some commas only, as it does within a label."""
    is_spaced: bool = False
    """Whether spaces were guessed to separate the cells, so that a label may have been cut."""

    def __len__(self) -> int:
        return len(self.cells)

    def codes(self, place: int) -> Ints:
        """Each row's code in a column; 0 where it is empty."""
        if self.places is None:
            return self.cells.column(place)
        codes, column = np.zeros(len(self), np.int32), self.column(place)
        codes[column.rows] = column.codes
        return codes

    def column(self, place: int) -> Column:
        cells = self.cells
        rows: Ints
        if self.places is None:
            rows, codes = np.arange(len(cells)), cells.column(place)
        else:
            places, order = self._by_place
            own = order[slice(*places.searchsorted([place, place + 1]))]
            rows, codes = cells.owners[own], cells.codes[own]
        filled = slice(None) if codes.all() else codes != 0
        return Column(rows[filled], codes[filled], cells.texts)

    @cached_property
    def _by_place(self) -> tuple[Ints, Ints]:
        assert self.places is not None
        order = self.places.argsort(kind="stable")
        return self.places[order], order

    def tidied(self) -> "Grid":
        """Without spaces around cells, empty cells at a row's end, or empty rows."""
        cells = self.cells.rewrite(str.strip)
        if (empty := cells.codes == 0).any():
            lengths = np.zeros(len(cells), np.int32)
            np.maximum.at(lengths, cells.owners[~empty], cells.places[~empty] + 1)
            cells = cells.keep_cells(cells.places < lengths[cells.owners])
        return self.with_cells(cells).keep_rows(cells.lengths > 0)

    def keep_rows(self, rows: Mask) -> "Grid":
        if rows.all():
            return self
        places = None if self.places is None else self.places[rows[self.cells.owners]]
        cells = self.cells.keep_rows(rows)
        return replace(self, cells=cells, numbers=self.numbers[rows], places=places)

    def with_cells(self, cells: Rows) -> "Grid":
        return replace(self, cells=cells, places=None)

    def place(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.numbers[row]}"

    def error(self, row: int, cause: str) -> KgzooError:
        return KgzooError(f"{self.place(row)}: {cause}")

    def refuse(self, rows: Mask, cause: str | Callable[[list[str]], str]) -> None:
        """Fails for the first of `rows`, if any. `cause` may depend on its cells."""
        if rows.any():
            row = int(rows.argmax())
            raise self.error(row, cause if isinstance(cause, str) else cause(self.cells.row(row)))
