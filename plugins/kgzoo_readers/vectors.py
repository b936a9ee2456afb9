"""Text with a label and its numbers on each line."""

import io
import re
from pathlib import Path

import pandas as pd

from kgzoo import read_text
from kgzoo_readers import TableOptions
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
    grid, delimiter = split_text([top[0]], path, options, 2)
    rows = list(grid.cells)
    if (first := next((n for n in range(len(rows)) if _is_vector(rows, n)), None)) is None:
        raise ValueError("found none")
    header = rows[first - 1] if first else []
    table = pd.read_csv(
        io.StringIO(text),
        sep=r"\s+" if delimiter == SPACE else delimiter,
        header=None,
        skiprows=int(grid.numbers[first]) - 1,
        decimal="," if any(map(_DECIMAL_COMMA.fullmatch, grid.cells.texts)) else ".",
        skipinitialspace=True,
        converters={0: str},
        keep_default_na=False,
        na_values=[""],
    )
    table = table.dropna(axis=1, how="all")
    if header[:1] == [""] and not pd.api.types.is_numeric_dtype(table[1]):  # pandas' own index
        table, header = table.drop(columns=0), header[1:]
    table = table.set_index(table.columns[0])
    if header[1:2] == ["name"]:
        table = table.drop(columns=1, errors="ignore")
    return table.dropna(how="all")


def _is_vector(rows: list[list[str]], place: int) -> bool:
    """Not a title, a header, or word2vec's line of two counts."""
    row = rows[place]
    counts_up = any(row[n:] == list(map(str, range(len(row) - n))) for n in (1, 2) if len(row) > n)
    is_short = len(row) == 2 < len(rows[-1])
    is_header = counts_up and place + 1 < len(rows)
    return len(row) > 1 and bool(NUMBER.fullmatch(row[-1])) and not is_short and not is_header
