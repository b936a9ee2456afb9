"""The cells of a spreadsheet."""

import datetime
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from kgzoo import KgzooError, Rows, read_bytes
from kgzoo_readers import TableOptions
from kgzoo_readers.column_choice import ColumnChoice
from kgzoo_readers.grid import Grid
from kgzoo_readers.header import ROWS_SEARCHED, Header


def read_workbook(path: Path, options: TableOptions) -> list[Grid]:
    """The named sheet, or all; else the only one with a header, or the only one with any cells."""
    try:
        with CalamineWorkbook.from_filelike(read_bytes(path)) as book:
            names = book.sheet_names
            wanted = [name for name in names if (options.sheet or name).lower() == name.lower()]
            if is_all := options.sheet == "all" and not wanted:
                wanted = names
            sheets = (book.get_sheet_by_name(name, load_merged_cells=True) for name in wanted)
            grids = {sheet.name: _grid(path, sheet) for sheet in sheets}
    except CalamineError as error:
        raise KgzooError(f"{path}: not a readable workbook: {error}") from None
    filled = [name for name, grid in grids.items() if len(grid.cells)]
    headed = [name for name in filled if _has_header(grids[name].cells, options.columns)]
    if len(likely := headed or filled or wanted[:1]) != 1 and not is_all:
        listed = ", ".join(map(repr, likely or names))
        raise KgzooError(
            f"{path} has the sheets {listed}; choose one with --sheet NAME, or pass --sheet all"
        )
    return [grids[name] for name in likely]


def _grid(path: Path, sheet: CalamineSheet) -> Grid:
    values, (top, left) = sheet.to_python(), sheet.start or (0, 0)
    # A cell that is merged down several rows holds for each of them.
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if first >= top and 0 <= column - left < sheet.width:
            for row in values[first - top + 1 : last - top + 1]:
                row[column - left] = values[first - top][column - left]
    cells = Rows.of([cell if type(cell) is str else _text(cell) for cell in row] for row in values)
    return Grid(cells, top + 1 + np.arange(len(cells)), f"{path}, {sheet.name}", "row").tidied()


def _text(value: Any) -> str:
    """As Excel shows it by default, but dates in ISO form."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.15g}"
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def _has_header(cells: Rows, columns: str | None) -> bool:
    choice = ColumnChoice.parse(columns)
    return any(Header.parse(cells.row(row), choice) for row in range(len(cells))[:ROWS_SEARCHED])
