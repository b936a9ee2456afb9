"""The cells of a delimited text file, one row to a line."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgzoo import Rows, line_error, read_lines
from kgzoo_readers import TableOptions
from kgzoo_readers.grid import Grid
from kgzoo_readers.header import ROWS_SEARCHED, Header

_DELIMITERS = "\t,;"
_QUOTED = re.compile(r'"[^"]*"')
_WHOLLY_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')
_EXCELS_HINT = re.compile(f"sep=([{_DELIMITERS}])")


def read_delimited(path: Path, options: TableOptions, fewest_cells: int) -> Grid:
    blocks = _numbered_lines(path, options.encoding)
    if (first := next(blocks, None)) is None:
        return Grid(Rows.of([]), np.arange(0), str(path))
    numbers, lines = first
    if hint := _EXCELS_HINT.match(lines[0].as_py()):
        delimiter, first = hint[1], (numbers[1:], lines[1:])
    else:
        try:
            delimiter = _delimiter(lines[:ROWS_SEARCHED].to_pylist(), fewest_cells, options.columns)
        except ValueError as error:
            raise line_error(path, numbers[0], str(error)) from None
    grid = _split(chain([first], blocks), delimiter, str(path))
    grid = _unquote(grid, delimiter)
    if delimiter != "\t":
        grid = replace(grid, unevenly_spaced=_unevenly_spaced(grid))
    return grid.tidied()


def _unevenly_spaced(grid: Grid) -> list[int]:
    cells = grid.cells
    if not (spaced := cells.cells_where(lambda cell: cell[:1] == " ")).any():
        return []
    later = (cells.places > 0) & (cells.codes != 0)
    uneven = cells.rows_with(later & spaced) & cells.rows_with(later & ~spaced)
    return list(grid.numbers[uneven])


def _numbered_lines(path: Path, encoding: str | None) -> Iterator[tuple[Any, Any]]:
    """Blocks of the lines that hold anything, with their numbers."""
    done = 0
    for block in read_lines(path, encoding):
        lines = pc.split_pattern(pa.array([block], pa.large_string()), "\n").flatten()
        filled = pc.match_substring_regex(lines, r"\S")
        if len(places := filled.to_numpy(zero_copy_only=False).nonzero()[0]):
            yield done + 1 + places, lines if len(places) == len(lines) else lines.filter(filled)
        done += len(lines)


def _delimiter(lines: list[str], fewest_cells: int, columns: str | None) -> str:
    """That of the header, or else of the first line."""
    lines = [line for line in lines if line.strip(" ,;")] or lines
    for line in lines:
        for mark in _DELIMITERS:
            if mark in line and Header.parse(line.split(mark), columns):
                return mark
    if "\t" in lines[0].strip():
        return "\t"
    bare = _QUOTED.sub("", lines[0])
    enough = [mark for mark in ",;" if bare.count(mark) >= fewest_cells - 1]
    if not enough:
        raise ValueError(
            f"expected {fewest_cells} or more cells between tabs, commas or semicolons, found "
            f"{lines[0][:60]!r}; a title is skipped only above a header such as head,relation,tail"
        )
    if len(enough) > 1:
        raise ValueError(
            "commas or semicolons could separate these cells; quote the labels or use tabs"
        )
    return enough[0]


def _split(blocks: Iterator[tuple[Any, Any]], delimiter: str, source: str) -> Grid:
    """Cuts at every delimiter, even one within quotes."""
    numbers, lengths, texts = [], [], [pa.array([""], pa.large_string())]
    for own, lines in blocks:
        cells = pc.split_pattern(lines, delimiter)
        numbers.append(own)
        lengths.append(pc.list_value_length(cells).to_numpy())
        texts.append(cells.flatten())
    coded = pa.chunked_array(texts).dictionary_encode().chunks
    del texts
    codes = np.concatenate([each.indices.to_numpy() for each in coded])[1:]
    rows = Rows(coded[-1].dictionary.to_pylist(), codes, np.concatenate(lengths, dtype=np.int64))
    return Grid(rows, np.concatenate(numbers), source)


def _unquote(grid: Grid, delimiter: str) -> Grid:
    if not any('"' in text for text in grid.cells.texts):
        return grid
    # In TSV a quote is text, unless a spreadsheet has put a whole cell in quotes.
    cut = np.zeros(len(grid.cells), bool)
    if delimiter != "\t":
        cut = grid.cells.rows_with(grid.cells.cells_where(_is_cut))
    whole, broken = grid.keep_rows(~cut), grid.keep_rows(cut)
    parts = [whole.cells.rewrite(_unquoted), Rows.of(_parse_again(broken, delimiter))]
    order = np.concatenate([whole.numbers, broken.numbers]).argsort(kind="stable")
    return grid.with_cells(Rows.concat(parts).take(order))


def _is_cut(cell: str) -> bool:
    return cell.lstrip().startswith('"') and not _WHOLLY_QUOTED.fullmatch(cell.strip())


def _unquoted(cell: str) -> str:
    bare = cell.strip()
    return bare[1:-1].replace('""', '"') if _WHOLLY_QUOTED.fullmatch(bare) else cell


def _parse_again(grid: Grid, delimiter: str) -> Iterator[list[str]]:
    # A last cell of our own shows when a stray quote has run on into the next line.
    lines = (delimiter.join([*pieces, "."]) for pieces in grid.cells)
    parsed = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for row in range(len(grid.cells)):
        try:
            *cells, end = next(parsed)
        except csv.Error:
            cells, end = [], ""
        if end != "." or parsed.line_num != row + 1:
            cause = "a quote is not closed on this line; for line breaks in cells, use xlsx"
            raise grid.error(row, cause)
        yield cells
