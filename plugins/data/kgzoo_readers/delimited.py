"""The cells of a delimited text file."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from kgzoo import Rows, line_error, read_lines
from kgzoo_readers import TableOptions
from kgzoo_readers.column_choice import ColumnChoice
from kgzoo_readers.delimiter import EXCELS_HINT, SPACE, find_delimiter, named_delimiter
from kgzoo_readers.grid import Grid
from kgzoo_readers.splitting import lines_of, split_cells

_LINES_SEARCHED = 100


def read_delimited(path: Path, options: TableOptions, fewest_cells: int) -> Grid:
    """With `fewest_cells` of 1, each line is one cell."""
    return split_text(list(read_lines(path, options.encoding)), path, options, fewest_cells)[0]


def split_text(
    blocks: list[str], path: Path, options: TableOptions, fewest_cells: int
) -> tuple[Grid, str]:
    """The cells, and their delimiter."""
    filled = ((n, line) for n, line in enumerate(lines_of(blocks), 1) if line.strip())
    if not (top := dict(islice(filled, _LINES_SEARCHED))):
        return Grid(Rows.of([]), np.arange(0), str(path)), "\t"
    first = min(top)
    if fewest_cells == 1 or options.delimiter:
        delimiter = "\t" if fewest_cells == 1 else named_delimiter(options.delimiter or "")
    else:
        choice = ColumnChoice.parse(options.columns)
        try:
            delimiter = find_delimiter(list(top.values()), fewest_cells, choice)
        except ValueError as error:
            raise line_error(path, first, str(error)) from None
    grid = split_cells(blocks, path, delimiter, options.quoting)
    if EXCELS_HINT.match(top[first]):
        grid = grid.keep_rows(grid.numbers != first)
    if delimiter in ",;|":
        grid = replace(grid, unevenly_spaced=_unevenly_spaced(grid))
    return replace(grid, is_spaced=delimiter == SPACE and not options.delimiter).tidied(), delimiter


def _unevenly_spaced(grid: Grid) -> list[int]:
    cells = grid.cells
    if "\n " not in "\n".join(cells.texts):
        return []
    spaced = cells.cells_where(lambda cell: cell[:1] == " ")
    later = (cells.places > 0) & (cells.codes != 0)
    uneven = cells.rows_with(later & spaced) & cells.rows_with(later & ~spaced)
    return list(grid.numbers[uneven])
