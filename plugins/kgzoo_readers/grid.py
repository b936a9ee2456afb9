"""A table's cells, whichever kind of file they came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kgzoo import KgzooError, Rows

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Grid:
    cells: Rows
    numbers: NDArray[Any]
    """What the user calls each row."""
    source: str
    unit: str = "line"
    names: list[str] | None = None
    """The columns' names, if they are not among the rows."""
    unevenly_spaced: Sequence[int] = ()
    """The numbers of rows in which a space follows some commas only, as it does within a label."""

    def tidied(self) -> "Grid":
        """Without spaces around cells, empty cells at a row's end, or empty rows."""
        cells = self.cells.rewrite(str.strip)
        if (empty := cells.codes == 0).any():
            lengths = np.zeros(len(cells), np.int32)
            np.maximum.at(lengths, cells.owners[~empty], cells.places[~empty] + 1)
            cells = cells.keep_cells(cells.places < lengths[cells.owners])
        return self.with_cells(cells).keep_rows(cells.lengths > 0)

    def keep_rows(self, rows: Mask) -> "Grid":
        return replace(self, cells=self.cells.keep_rows(rows), numbers=self.numbers[rows])

    def with_cells(self, cells: Rows) -> "Grid":
        return replace(self, cells=cells)

    def place(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.numbers[row]}"

    def error(self, row: int, cause: str) -> KgzooError:
        return KgzooError(f"{self.place(row)}: {cause}")

    def refuse(self, rows: Mask, cause: str | Callable[[list[str]], str]) -> None:
        """Fails for the first of `rows`, if any. `cause` may depend on its cells."""
        if rows.any():
            row = int(rows.argmax())
            raise self.error(row, cause if isinstance(cause, str) else cause(self.cells.row(row)))
