"""Vectors with their labels, in npz and in tables."""

import csv
import io
import zipfile
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kgzoo.data.files import extension, read_bytes, read_parquet, read_text
from kgzoo.data.table_files import unguarded
from kgzoo.errors import KgzooError

# NumPy pads every label to the longest, at four bytes to a character.
_MOST_PADDED_CHARACTERS = 2**29


def encode_npz(tables: Mapping[str, pd.DataFrame]) -> bytes:
    """`NAME_labels`, `NAME_vectors` and `NAME_columns` for each table. It loads without pickle."""
    arrays: dict[str, Any] = {}
    for name, table in tables.items():
        labels = table.index.tolist()
        if len(labels) * max(map(len, labels)) > _MOST_PADDED_CHARACTERS:
            raise KgzooError("these labels are too many and too long for npz; export to Parquet")
        arrays[f"{name}_labels"] = np.array(labels, str)
        arrays[f"{name}_vectors"] = np.ascontiguousarray(table.to_numpy())
        arrays[f"{name}_columns"] = np.array(table.columns.tolist(), str)
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def read_vectors(source: str | PathLike[str] | pd.DataFrame) -> pd.DataFrame:
    """Finite numbers, with a distinct label for each row."""
    name = "the DataFrame of vectors" if isinstance(source, pd.DataFrame) else str(source)
    try:
        table = source if isinstance(source, pd.DataFrame) else _read(Path(source))
        if isinstance(table.index, pd.RangeIndex) and _begins_with_labels(table):
            table = table.set_index(table.columns[0])
        labels = pd.Index([str(label).strip() for label in table.index])
        is_packed = (
            table.shape[1] == 1 and table.size and pd.api.types.is_list_like(table.iloc[0, 0])
        )
        numbers = np.stack(table.iloc[:, 0].tolist()) if is_packed else table.to_numpy()
        vectors = pd.DataFrame(numbers.astype(np.float64), labels)
    except (ValueError, TypeError, StopIteration, csv.Error, zipfile.BadZipFile) as error:
        cause = str(error).strip() or "found none"
        raise KgzooError(f"{name}: expected labels, each with its numbers: {cause}") from None
    if not vectors.size:
        raise KgzooError(f"{name}: expected labels, each with its numbers")
    is_whole = np.isfinite(vectors.to_numpy()).all(1)
    unfit = {"is there twice": labels.duplicated(), "lacks a number": ~is_whole}
    for cause, rows in unfit.items():
        if rows.any():
            raise KgzooError(f"{name}: {labels[int(rows.argmax())]!r} {cause}")
    return vectors


def _begins_with_labels(table: pd.DataFrame) -> bool:
    return bool(table.size) and not pd.api.types.is_float_dtype(table.iloc[:, 0])


def _read(path: Path) -> pd.DataFrame:
    if extension(path) == ".parquet":
        return read_parquet(path)
    if extension(path) != ".npz":
        return _read_delimited(path)
    with np.load(read_bytes(path), allow_pickle=False) as archive:
        labels = next(each for each in archive.values() if each.dtype.kind == "U")
        return pd.DataFrame(next(each for each in archive.values() if each.ndim == 2), labels)


def _read_delimited(path: Path) -> pd.DataFrame:
    text = "".join(read_text(path)).lstrip("\n")
    first = text.partition("\n")[0]
    delimiter = "\t" if "\t" in first else max(",;", key=first.count)
    names = next(csv.reader([first], delimiter=delimiter), [""])[1:]
    if not names:
        raise ValueError("they must be between tabs or commas")
    is_header = pd.to_numeric(pd.Series(names), errors="coerce").isna().all() or names == [
        str(column) for column in range(len(names))
    ]
    table = pd.read_csv(
        io.StringIO(text),
        sep=delimiter,
        header=None,
        skiprows=int(is_header),
        converters={0: unguarded},
        keep_default_na=False,
        na_values=[""],
    )
    return table.set_index(0).dropna(axis=1, how="all").dropna(how="all")
