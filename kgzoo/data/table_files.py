"""Results as TSV, CSV, Parquet or N-Triples."""

__lazy_modules__ = ["kgzoo.data.triple_files"]

import codecs
import re
from collections.abc import Iterable, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from kgzoo.data.metadata import with_name
from kgzoo.data.output import check_file, write_file
from kgzoo.data.reader import Statement
from kgzoo.data.triple_files import likely_triples
from kgzoo.errors import KgzooError

TABLE_ENDINGS = ".tsv", ".csv", ".parquet"

# Apostrophes that a label has already get one more, so that the guard can be taken off again.
_FORMULA = re.compile(r"'*[=+\-@\t\r\n＝＋－＠]")  # noqa: RUF001


def check_output(path: Path, endings: tuple[str, ...], overwrite: bool) -> None:
    if path.suffix.lower() not in endings:
        raise KgzooError(f"the name of {path} must end in {' or '.join(endings)}")
    check_file(path, overwrite)


def write_table(
    table: pd.DataFrame | list[pd.DataFrame], out: str | PathLike[str], *, overwrite: bool = False
) -> None:
    """By the extension. In TSV and CSV, text that would run as a formula gets an apostrophe."""
    path = Path(out)
    check_output(path, (*TABLE_ENDINGS, ".nt"), overwrite)
    table = pd.concat(table) if isinstance(table, list) else table
    if path.suffix.lower() == ".nt":
        write_file(path, likely_triples(table), overwrite)
        return
    table = table.reset_index(drop=table.index.names == [None]).rename(columns=str)
    table = qualifiers_as_text(table)
    if "support" in table:
        table = table.assign(support=[" | ".join(map(reason_as_text, x)) for x in table["support"]])
    ending = path.suffix.lower()
    if ending == ".parquet":
        write_file(path, partial(table.to_parquet, index=False), overwrite)
    else:
        write_file(path, partial(_write_delimited, table, ending), overwrite)


def statement_table(statements: Iterable[Statement]) -> pd.DataFrame:
    """Head, relation, tail, and the `qualifiers` as a list of pairs."""
    rows = [(*fact[:3], list(zip(fact[3::2], fact[4::2], strict=True))) for fact in statements]
    return pd.DataFrame(rows, columns=["head", "relation", "tail", "qualifiers"])


def qualifiers_as_text(table: pd.DataFrame) -> pd.DataFrame:
    columns = [name for name in ("qualifiers", "qualifier_names") if name in table]
    return table.assign(**{x: [", ".join(map("=".join, y)) for y in table[x]] for x in columns})


def reason_as_text(reason: Mapping[str, Any]) -> str:
    texts = []
    for labels, names in zip(reason["facts"], reason.get("names", reason["facts"]), strict=True):
        shown = list(map(with_name, labels, names))
        pairs = map("=".join, zip(shown[3::2], shown[4::2], strict=True))
        texts.append(f"({', '.join([*shown[:3], *pairs])})")
    return f"{reason['chance']:.2g}: {' '.join(texts)}"


def unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def _guarded(label: str) -> str:
    return f"'{label}" if _FORMULA.match(label) else label


def _write_delimited(table: pd.DataFrame, ending: str, file: BinaryIO) -> None:
    words = table.select_dtypes(exclude=["number", "bool"])
    words = words.astype("string").fillna("")
    texts = {str(name): list(map(_guarded, column.tolist())) for name, column in words.items()}
    is_tsv = ending == ".tsv"
    is_plain = is_tsv and not any(re.search('["\t\r\n]', "".join(each)) for each in texts.values())
    delimiter = "\t" if is_tsv else ","
    # Without this mark, Excel takes a CSV file for the system's legacy encoding.
    file.write(b"" if is_tsv else codecs.BOM_UTF8)
    file.write(f"{delimiter.join(table.columns)}\n".encode())
    options = pyarrow.csv.WriteOptions(
        include_header=False, delimiter=delimiter, quoting_style="none" if is_plain else "needed"
    )
    columns = pa.Table.from_pandas(table.assign(**texts), preserve_index=False)
    pyarrow.csv.write_csv(columns, file, options)
