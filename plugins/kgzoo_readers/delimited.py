"""The cells of a delimited text file."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kgzoo import Rows, line_error, read_lines
from kgzoo_readers import TableOptions
from kgzoo_readers.column_choice import ColumnChoice
from kgzoo_readers.delimiter import EXCELS_HINT, SPACE, find_delimiter, named_delimiter
from kgzoo_readers.grid import Grid, Ints

_LINES_SEARCHED = 100
_WHOLLY_QUOTED = re.compile(r'\s*"([^"]*(?:""[^"]*)*)"\s*')
_END = "\0"  # no file has it, so it shows a quote that is never closed


def read_delimited(path: Path, options: TableOptions, fewest_cells: int) -> Grid:
    """With `fewest_cells` of 1, each line is one cell."""
    return split_text(list(read_lines(path, options.encoding)), path, options, fewest_cells)[0]


def split_text(
    blocks: list[str], path: Path, options: TableOptions, fewest_cells: int
) -> tuple[Grid, str]:
    """The cells, and their delimiter."""
    filled = ((n, line) for n, line in enumerate(_lines(blocks), 1) if line.strip())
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
    grid = _cells(blocks, path, delimiter, options.quoting)
    if EXCELS_HINT.match(top[first]):
        grid = grid.keep_rows(grid.numbers != first)
    if delimiter in ",;|":
        grid = replace(grid, unevenly_spaced=_unevenly_spaced(grid))
    return replace(grid, is_spaced=delimiter == SPACE and not options.delimiter).tidied(), delimiter


def _cells(blocks: list[str], path: Path, delimiter: str, quoting: str) -> Grid:
    if quoting == "none" or not any('"' in block for block in blocks):
        return _unquoted(blocks, path, delimiter)
    if delimiter == "\t" and quoting == "auto":
        # In TSV a quote is text, unless a spreadsheet has put it around a whole cell.
        grid = _unquoted(list(blocks), path, delimiter)
        if not _has_broken_cell(grid.cells):
            return grid.with_cells(grid.cells.rewrite(_without_quotes))
    return _rectangle(blocks, path, delimiter) or _records(blocks, path, delimiter, quoting)


def _unquoted(blocks: list[str], path: Path, delimiter: str) -> Grid:
    """Empties `blocks` as it goes, so that the text is not held twice."""
    numbers, lengths, texts = [], [], []
    for own, lines in _filled_lines(blocks.pop(0) for _ in range(len(blocks))):
        if delimiter == SPACE:
            cells = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
        else:
            cells = pc.split_pattern(lines, delimiter)
        numbers.append(own)
        lengths.append(pc.list_value_length(cells).to_numpy())
        texts.append(cells.flatten())
    rows = Rows(*_encoded(texts), np.concatenate(lengths, dtype=np.int64))
    return Grid(rows, np.concatenate(numbers), str(path))


def _rectangle(blocks: list[str], path: Path, delimiter: str) -> Grid | None:
    """Arrow is several times faster than `csv`, but takes only lines of one length, with no
    space before a quote."""
    if delimiter == SPACE or not delimiter.isascii() or any(f'{delimiter} "' in x for x in blocks):
        return None
    numbers = np.concatenate([own for own, _ in _filled_lines(iter(blocks))])
    try:
        table = pyarrow.csv.read_csv(
            io.BytesIO("\n".join([*blocks, ""]).encode()),
            pyarrow.csv.ReadOptions(autogenerate_column_names=True, block_size=2**23),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(default_column_type=pa.large_string()),
        )
    except pa.ArrowInvalid:
        return None
    texts, codes = _encoded([chunk for column in table.columns for chunk in column.chunks])
    if len(table) != len(numbers) or any(
        "\n" in x or x.lstrip(" ")[:1] == '"' != x[0] for x in texts
    ):
        return None
    lengths = np.full(len(table), table.num_columns)
    return Grid(Rows(texts, codes.reshape(-1, len(table)).T.ravel(), lengths), numbers, str(path))


def _records(blocks: list[str], path: Path, delimiter: str, quoting: str) -> Grid:
    numbers: list[int] = []
    record: list[str] = []

    def lines() -> Iterator[str]:
        for number, line in enumerate(_lines([*blocks, _END]), 1):
            if not record:
                numbers.append(number)
            record.append(line)
            yield line + "\n"

    def rows() -> Iterator[list[str]]:
        for cells in csv.reader(lines(), delimiter=delimiter, skipinitialspace=True):
            if len(record) > 1:
                _check_line_break(record, len(cells), delimiter, quoting)
            record.clear()
            yield cells

    try:
        grid = Grid(Rows.of(rows()), np.array(numbers), str(path))
    except csv.Error as error:
        cause = "a quote is not closed" if "limit" in str(error) else error
        raise line_error(
            path, numbers[-1], f"{cause}; if quotes are text, pass --quoting none"
        ) from None
    return grid.keep_rows(grid.numbers != numbers[-1])


def _check_line_break(lines: Sequence[str], cells: int, delimiter: str, quoting: str) -> None:
    """Two stray quotes would swallow the rows between them."""
    if lines[-1] == _END:
        raise csv.Error("a quote is not closed")
    if quoting == "auto" and all(line.count(delimiter) >= max(2, cells - 1) for line in lines):
        raise csv.Error(
            "a quote is not closed on this line; if the cell spans lines, pass --quoting csv"
        )


def _has_broken_cell(cells: Rows) -> bool:
    """Whether a line with half of a quoted cell is too short to be a row."""
    halves = cells.rows_with(cells.cells_where(lambda cell: cell.count('"') % 2))
    shortest = cells.lengths[~halves & (cells.lengths > 1)].min(initial=2**31)
    opens = cells.cells_where(lambda cell: cell[:1] == '"' and cell.count('"') % 2)
    return bool(opens.any() and (cells.lengths[halves] < (3 if halves.all() else shortest)).any())


def _without_quotes(cell: str) -> str:
    return quoted[1].replace('""', '"') if (quoted := _WHOLLY_QUOTED.fullmatch(cell)) else cell


def _lines(blocks: Sequence[str]) -> Iterator[str]:
    return (line for block in blocks for line in block.split("\n"))


def _filled_lines(blocks: Iterator[str]) -> Iterator[tuple[Ints, Any]]:
    """Each block's lines that hold anything, with their numbers."""
    done = 0
    for block in blocks:
        lines = pc.split_pattern(pa.array([block], pa.large_string()), "\n").flatten()
        filled = pc.match_substring_regex(lines, r"\S")
        if len(places := filled.to_numpy(zero_copy_only=False).nonzero()[0]):
            yield done + 1 + places, lines if len(places) == len(lines) else lines.filter(filled)
        done += len(lines)


def _encoded(cells: list[Any]) -> tuple[list[str], Ints]:
    """The distinct texts, and each cell's place among them. Empties `cells`."""
    coded = pa.chunked_array([pa.array([""], pa.large_string()), *cells]).dictionary_encode().chunks
    cells.clear()
    codes = np.concatenate([each.indices.to_numpy() for each in coded])[1:]
    return coded[-1].dictionary.to_pylist(), codes


def _unevenly_spaced(grid: Grid) -> list[int]:
    cells = grid.cells
    if not (spaced := cells.cells_where(lambda cell: cell[:1] == " ")).any():
        return []
    later = (cells.places > 0) & (cells.codes != 0)
    uneven = cells.rows_with(later & spaced) & cells.rows_with(later & ~spaced)
    return list(grid.numbers[uneven])
