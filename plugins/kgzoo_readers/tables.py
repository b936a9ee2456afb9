"""The readers of tables: delimited text, Excel, Parquet and DataFrames."""

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import pandas as pd

from kgzoo import KgzooError, Reader, Rows, extension, read_parquet
from kgzoo_readers.delimited import read_delimited
from kgzoo_readers.grid import Grid
from kgzoo_readers.header import slots_named, take_header
from kgzoo_readers.layouts import as_statements, as_tuples
from kgzoo_readers.suspicions import refuse_tuples, refuse_unknown_header
from kgzoo_readers.workbook import read_workbook


class _Table(Reader):
    kind: ClassVar[str | None] = None
    """The extension to read files by, whichever they have."""

    def read_pairs(self, path: Path) -> Iterator[tuple[str, str]]:
        grid = self._grid(path, fewest_cells=2)
        unfit = (grid.cells.lengths != 2) | (grid.cells.column(0) == 0)
        grid.refuse(unfit, lambda row: f"expected a label from each domain, found {row}")
        return ((first, second) for first, second in grid.cells)

    def _grid(self, path: Path, fewest_cells: int = 3) -> Grid:
        match self.kind or extension(path):
            case ".xlsx":
                return read_workbook(path, self.options)
            case ".parquet":
                return _frame_grid(read_parquet(path), str(path))
            case ".xls" | ".ods" | ".zip" | ".bz2" | ".xz" | ".zst" as ending:
                advice = "save it as xlsx, or as CSV with or without gzip"
                raise KgzooError(f"{path}: kgzoo does not read {ending} files; {advice}")
        return read_delimited(path, self.options, fewest_cells)


class Statements(_Table):
    def read(self, path: Path) -> Rows:
        header, grid = take_header(self._grid(path), self.options.columns)
        if self.is_guess and not header:
            refuse_unknown_header(grid)
        statements = as_statements(grid, header)
        if self.is_guess and not header:
            refuse_tuples(grid)
        return statements

    def read_frame(self, frame: pd.DataFrame) -> Rows:
        header, grid = take_header(_frame_grid(frame, "the DataFrame"), self.options.columns)
        return as_statements(grid, header)


class Xlsx(Statements):
    kind = ".xlsx"


class Parquet(Statements):
    kind = ".parquet"


class Tuples(_Table):
    positional_roles = True

    def read(self, path: Path) -> Rows:
        header, grid = take_header(self._grid(path), self.options.columns)
        return as_tuples(grid, header)


def _frame_grid(frame: pd.DataFrame, source: str) -> Grid:
    if slots_named([str(name) for name in frame.index.names]):
        frame = frame.reset_index(allow_duplicates=True)
    names = [str(name).strip() for name in frame.columns]
    return Grid(Rows.of_frame(frame), frame.index.to_numpy(), source, "row", names).tidied()
