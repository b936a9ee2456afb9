"""Text with a label and its numbers on each line."""

import io
import re
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from kgzoo import read_text
from kgzoo_readers import TableOptions
from kgzoo_readers.column_names import plain
from kgzoo_readers.delimited import split_text
from kgzoo_readers.delimiter import SPACE
from kgzoo_readers.header import ROWS_SEARCHED
from kgzoo_readers.values import NUMBER

_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")


def read_vector_text(path: Path, options: TableOptions, text: str | None = None) -> pd.DataFrame:
    """The first lines are read as any table is. pandas reads the numbers, which are too many for
    that. Raises ValueError."""
    text = "".join(read_text(path, options.encoding)) if text is None else text
    top = re.match(f"(?:.*\n?){{,{2 * ROWS_SEARCHED}}}", text)
    assert top
    grid, delimiter = split_text([top[0]], path, replace(options, quoting="csv"), 2)
    rows = list(grid.cells)
    if (first := next((n for n in range(len(rows)) if _is_vector(rows, n)), None)) is None:
        raise ValueError("found none")
    has_header = first and len(rows[first - 1]) >= len(rows[first])
    label, numbers = _columns(rows[first - 1] if has_header else [], rows[first:])
    table = pd.read_csv(
        io.StringIO(text),
        sep=r"\s+" if delimiter == SPACE else delimiter,
        header=None,
        skiprows=int(grid.numbers[first]) - 1,
        decimal="," if any(map(_DECIMAL_COMMA.fullmatch, grid.cells.texts)) else ".",
        skipinitialspace=True,
        converters={label: str},
        keep_default_na=False,
        na_values=[""],
    )
    table = table.set_index(label)[numbers]
    return table[(table.index != "") | table.notna().any(axis=1)]


def _is_vector(rows: list[list[str]], place: int) -> bool:
    """Not a title, a header, or word2vec's line of two counts."""
    row = rows[place]
    counts_up = any(row[n:] == list(map(str, range(len(row) - n))) for n in (1, 2) if len(row) > n)
    is_header = (counts_up and place + 1 < len(rows)) or len(row) == 2 < len(rows[-1])
    return len(row) > 1 and any(map(NUMBER.fullmatch, row)) and not is_header


def _columns(header: list[str], rows: list[list[str]]) -> tuple[int, list[int]]:
    """That of the labels, and those of the numbers. Other text needs a header, and is left out."""
    columns = [list(filter(None, cells)) for cells in zip_longest(*rows, fillvalue="")]
    names = dict(enumerate(map(plain, header)))
    filled = [x for x, cells in enumerate(columns) if cells and names.get(x) != "name"]
    words = [x for x in filled if (names or not x) and not any(map(NUMBER.fullmatch, columns[x]))]
    called = [x for x in filled if names.get(x) in ("label", "id", "entity")]
    label = next(iter(called or words or filled or [0]))
    is_index = names.get(0) in ("", "unnamed0")
    numbers = [x for x in filled if x not in (label, *words) and not (is_index and x == 0)]
    if all(re.fullmatch(r"d\d+", names.get(x, "")) for x in numbers):
        numbers.sort(key=lambda place: int(names[place][1:]))
    return label, numbers
