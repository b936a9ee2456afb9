"""The cells of a delimited text file, one row to a line."""

import csv
import gzip
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from kgzoo import KgzooError

Row = tuple[int, list[str]]  # a line's number and its cells

_QUOTED = re.compile(r'"[^"]*"')


def line_error(path: Path, number: int, cause: str) -> KgzooError:
    return KgzooError(f"{path}, line {number}: {cause}")


def read_rows(path: Path, encoding: str, fewest_cells: int = 3) -> Iterator[Row]:
    """The rows that hold anything, without spaces around cells or empty cells at their end."""
    delimiter = None
    for number, line in enumerate(_read_lines(path, encoding), 1):
        if not line or line.isspace():
            continue
        try:
            delimiter = delimiter or _delimiter(line, fewest_cells)
            cells = list(map(str.strip, _split(line, delimiter)))
        except (ValueError, csv.Error) as error:
            raise line_error(path, number, str(error)) from None
        if without_empty_end(cells):
            yield number, cells


def without_empty_end(cells: list[str]) -> list[str]:
    """`cells` itself, shortened."""
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _read_lines(path: Path, encoding: str) -> list[str]:
    advice = "save the file as UTF-8, or name its encoding, as in --encoding cp1252 or utf-16"
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(
            path, "rt", encoding=encoding
        ) as file:
            text: str = file.read().removeprefix("\ufeff")
    except (EOFError, zlib.error) as error:
        raise KgzooError(f"{path}: damaged gzip file: {error}") from None
    except LookupError:
        raise KgzooError(f"unknown encoding {encoding!r}") from None
    except UnicodeError as error:
        before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
        raise line_error(path, before.count(b"\n") + 1, f"not {encoding} text; {advice}") from None
    if (nul := text.find("\0")) >= 0:
        raise line_error(path, text.count("\n", 0, nul) + 1, f"a NUL character; {advice}")
    return text.split("\n")


def _delimiter(line: str, fewest_cells: int) -> str:
    if "\t" in line.strip():
        return "\t"
    bare = _QUOTED.sub("", line)
    enough = [mark for mark in ",;" if bare.count(mark) >= fewest_cells - 1]
    if not enough:
        raise ValueError(
            f"expected {fewest_cells} or more cells between tabs, commas or semicolons, "
            f"found {line[:60]!r}"
        )
    if len(enough) > 1:
        raise ValueError(
            "commas or semicolons could separate these cells; quote the labels or use tabs"
        )
    return enough[0]


def _split(line: str, delimiter: str) -> list[str]:
    if '"' not in line:
        return line.split(delimiter)
    if delimiter == "\t":
        # In TSV a quote is text, unless a spreadsheet has put a whole cell in quotes.
        return [_unquoted(cell.strip()) for cell in line.split("\t")]
    # One line at a time, so that a stray quote cannot swallow the lines after it.
    *cells, end = next(
        csv.reader([f"{line}{delimiter}."], delimiter=delimiter, skipinitialspace=True)
    )
    if end != ".":
        raise ValueError("a quote is not closed on this line")
    return cells


def _unquoted(cell: str) -> str:
    is_quoted = (
        len(cell) > 2 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1].replace('""', "")
    )
    return cell[1:-1].replace('""', '"') if is_quoted else cell
