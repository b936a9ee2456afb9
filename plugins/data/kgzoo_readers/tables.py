"""The readers of tables: delimited text, workbooks, Parquet and DataFrames."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from kgzoo import Reader, Rows, Statements, extension, read_parquet
from kgzoo_readers import WORKBOOKS
from kgzoo_readers.annotations import with_annotations
from kgzoo_readers.column_choice import ColumnChoice
from kgzoo_readers.comments import without_comments
from kgzoo_readers.delimited import read_delimited
from kgzoo_readers.fact_tables import table_statements
from kgzoo_readers.grid import Grid
from kgzoo_readers.header import slots_named, take_header
from kgzoo_readers.tuples import as_tuples
from kgzoo_readers.vectors import read_vector_text
from kgzoo_readers.workbook import read_workbook


class _Table(Reader):
    kind: ClassVar[str | None] = None
    """The extension to read files by, whichever they have."""

    def read_cells(self, path: Path, fewest_cells: int) -> Rows:
        grid = self._grids(path, fewest_cells)[0]
        if grid.names is not None:
            return Rows.concat([Rows.of([grid.names]), grid.cells])
        return (without_comments(grid, fewest_cells, False) if fewest_cells > 1 else grid).cells

    def _grids(self, path: Path, fewest_cells: int = 3) -> list[Grid]:
        ending = self.kind or extension(path)
        if ending in WORKBOOKS:
            return read_workbook(path, self.options)
        if ending == ".parquet":
            return [frame_grid(read_parquet(path), str(path))]
        return [read_delimited(path, self.options, fewest_cells)]


class FactTables(_Table):
    def read(self, path: Path) -> Statements:
        return Statements.concat(list(map(self._statements, self._grids(path))))

    def read_frame(self, frame: pd.DataFrame) -> Statements:
        self.is_guess = False  # whoever builds rows in Python can see their order
        return self._statements(frame_grid(frame, "the DataFrame"))

    def read_numbers(self, path: Path) -> pd.DataFrame:
        if extension(path) not in WORKBOOKS:
            return read_vector_text(path, self.options)
        text = "\n".join(map("\t".join, self._grids(path)[0].cells))
        return read_vector_text(path, self.options, text)

    def _statements(self, grid: Grid) -> Statements:
        found = table_statements(grid, self.options.columns, self.columns, self.is_guess)
        return with_annotations(found)


class Xlsx(FactTables):
    kind = ".xlsx"


class Parquet(FactTables):
    kind = ".parquet"


class Sif(FactTables):
    """A line has a head, a relation and any number of tails, or only a node."""

    def _statements(self, grid: Grid) -> Statements:
        grid = replace(grid, is_spaced=False)
        header, body = take_header(grid, ColumnChoice.parse(self.options.columns), self.columns)
        if header:
            return super()._statements(grid)
        cells = body.cells
        body.refuse(cells.lengths == 2, lambda row: f"the relation {row[1]!r} has no tail")
        is_tail = (cells.places > 1) & (cells.codes != 0)
        rows = cells.owners[is_tail]
        triples = np.stack([cells.column(0)[rows], cells.column(1)[rows], cells.codes[is_tail]], 1)
        return Statements(Rows(cells.texts, triples.ravel(), np.full(len(rows), 3)))


class Tuples(_Table):
    positional_roles = True

    def read(self, path: Path) -> Rows:
        choice = ColumnChoice.parse(self.options.columns)
        tables = (take_header(grid, choice, {}) for grid in self._grids(path))
        parts = [as_tuples(grid, header) for header, grid in tables]
        return parts[0] if len(parts) == 1 else Rows.concat(parts)


def frame_grid(frame: pd.DataFrame, source: str) -> Grid:
    """A frame whose columns are only numbered has no header."""
    index = [str(name) for name in frame.index.names]
    if slots_named(index) or (index != ["None"] and not slots_named(list(map(str, frame.columns)))):
        frame = frame.reset_index(allow_duplicates=True)
    names = [str(name).strip() for name in frame.columns]
    has_header = names != list(map(str, range(len(names))))
    numbers = frame.index.to_numpy() if has_header else np.arange(len(frame))
    return Grid(
        Rows.of_frame(frame), numbers, source, "row", names if has_header else None
    ).tidied()
