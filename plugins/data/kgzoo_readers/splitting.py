"""Splits text into cells. Arrow does that wherever it can, being far faster than `csv`."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from kgzoo import Rows, line_error
from kgzoo_readers.delimiter import SPACE
from kgzoo_readers.grid import Grid, Ints

_WHOLLY_QUOTED = re.compile(r'\s*"([^"]*(?:""[^"]*)*)"\s*')
_END = "\0"  # no file has it, so it shows a quote that is never closed
_MOST_ARROW_COLUMNS = 1000
_TEXT = pa.large_string()


def split_cells(blocks: list[str], path: Path, delimiter: str, quoting: str) -> Grid:
    """`blocks` are whole lines. They may be taken from the list, so that text is not held twice."""
    if quoting == "none" or not any('"' in block for block in blocks):
        return _unquoted(blocks, path, delimiter)
    if delimiter == "\t" and quoting == "auto":
        # In TSV a quote is text, unless a spreadsheet has put it around a whole cell.
        grid = _unquoted(list(blocks), path, delimiter)
        if not _has_broken_cell(grid.cells):
            return grid.with_cells(grid.cells.rewrite(_without_quotes))
    return _quoted_lines(blocks, path, delimiter) or _records(blocks, path, delimiter, quoting)


def lines_of(blocks: Sequence[str]) -> Iterator[str]:
    return (line for block in blocks for line in block.split("\n"))


@dataclass
class _Parts:
    """Gathers rows in any order."""

    numbers: list[Ints] = field(default_factory=list)
    lengths: list[Ints] = field(default_factory=list)
    cells: list[Any] = field(default_factory=list)
    columns: list[int] = field(default_factory=list)
    """For each part whose cells come column by column, their number; else 1."""

    def add_table(self, numbers: Ints, table: Any) -> None:
        self._add(numbers, np.full(len(table), table.num_columns), table.num_columns)
        self.cells += [chunk for column in table.columns for chunk in column.chunks]

    def add_lists(self, numbers: Ints, lists: Any) -> None:
        self._add(numbers, pc.list_value_length(lists).to_numpy(), 1)
        self.cells.append(lists.flatten())

    def _add(self, numbers: Ints, lengths: Ints, columns: int) -> None:
        self.numbers.append(numbers)
        self.lengths.append(lengths)
        self.columns.append(columns)

    def grid(self, path: Path) -> Grid:
        coded = pa.chunked_array([pa.array([""], _TEXT), *self.cells]).dictionary_encode().chunks
        self.cells.clear()
        codes = np.concatenate([each.indices.to_numpy() for each in coded])[1:]
        parts = np.split(codes, np.cumsum([lengths.sum() for lengths in self.lengths]))
        for part, columns in zip(parts, self.columns, strict=False):
            part[:] = part.reshape(columns, -1).T.ravel()
        lengths, numbers = (
            np.concatenate(self.lengths, dtype=np.int64),
            np.concatenate(self.numbers),
        )
        rows = Rows(coded[-1].dictionary.to_pylist(), codes, lengths)
        if (np.diff(numbers) < 0).any():
            order = numbers.argsort(kind="stable")
            rows, numbers = rows.take(order), numbers[order]
        return Grid(rows, numbers, str(path))


def _unquoted(blocks: list[str], path: Path, delimiter: str) -> Grid:
    parts, first = _Parts(), 1
    while blocks:
        places, lines, count = _filled_lines(blocks.pop(0))
        if delimiter == SPACE:
            parts.add_lists(
                first + places, pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
            )
        else:
            parts.add_lists(first + places, pc.split_pattern(lines, delimiter))
        first += count
    return parts.grid(path)


def _quoted_lines(blocks: list[str], path: Path, delimiter: str) -> Grid | None:
    """Arrow takes lines of one length at a time. None if a cell spans lines."""
    parts, first = _Parts(), 1
    for block in blocks:
        count = block.count("\n") + 1
        for places, table in _rectangles(block, count, delimiter):
            if table is None or len(table) != len(places):
                return None
            parts.add_table(first + places, table)
        first += count
    grid = parts.grid(path)
    # Arrow takes a quote after a space for text.
    is_misread = any(
        "\n" in x or (x[:1] == " " and x.lstrip()[:1] == '"') for x in grid.cells.texts
    )
    return None if is_misread else grid


def _rectangles(block: str, count: int, delimiter: str) -> list[tuple[Ints, Any]]:
    """The block's lines of each length: their places, and their table."""
    if table := _rectangle(block, delimiter):
        return [(np.arange(count), table)]
    places, lines, _ = _filled_lines(block)

    def by_length(counted: Any) -> list[tuple[Ints, Any]]:
        lengths = pc.count_substring(counted, delimiter).to_numpy()
        groups = (lengths == length for length in np.unique(lengths))
        return [
            (places[x], _rectangle("\n".join(lines.filter(x).to_pylist()), delimiter))
            for x in groups
        ]

    found = by_length(lines)
    if all(table for _, table in found):
        return found
    return by_length(pc.replace_substring_regex(lines, '"[^"]*"', ""))


def _rectangle(block: str, delimiter: str) -> Any:
    """Its table, or None if its lines have several lengths."""
    first = block[: block.find("\n")]
    if (
        delimiter == SPACE
        or not delimiter.isascii()
        or first.count(delimiter) > _MOST_ARROW_COLUMNS
    ):
        return None
    content = f"{block}\n".encode()
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(
                autogenerate_column_names=True, block_size=len(content), use_threads=False
            ),
            pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(default_column_type=_TEXT, check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None


def _records(blocks: list[str], path: Path, delimiter: str, quoting: str) -> Grid:
    numbers: list[int] = []
    record: list[str] = []

    def lines() -> Iterator[str]:
        for number, line in enumerate(lines_of([*blocks, _END]), 1):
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


def _filled_lines(block: str) -> tuple[Ints, Any, int]:
    """The places of the lines that are not empty, those lines, and the number of all."""
    lines = pc.split_pattern(pa.array([block], _TEXT), "\n").flatten()
    filled = pc.binary_length(lines).to_numpy() > 0
    return filled.nonzero()[0], lines if filled.all() else lines.filter(filled), len(lines)
