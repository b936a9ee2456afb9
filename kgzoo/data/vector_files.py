"""Vectors with their labels, in npz and in tables."""

import zipfile
from collections.abc import Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kgzoo.data.files import extension, read_bytes, read_parquet
from kgzoo.data.output import Content
from kgzoo.data.reading import Reading
from kgzoo.data.table_files import unguarded
from kgzoo.errors import KgzooError

# NumPy pads every label to the longest, at four bytes to a character.
_MOST_PADDED_CHARACTERS = 2**29


def npz_writer(tables: Mapping[str, pd.DataFrame]) -> Content:
    """`SORT_labels`, `SORT_vectors`, `SORT_columns` and any `SORT_names`, without pickle."""
    arrays: dict[str, Any] = {}
    for name, table in tables.items():
        texts = {"labels": table.index.tolist()}
        if "name" in table:
            texts["names"], table = table["name"].fillna("").tolist(), table.drop(columns="name")
        for key, own in texts.items():
            if len(own) * max(map(len, own)) > _MOST_PADDED_CHARACTERS:
                raise KgzooError(
                    f"these {key} are too many and too long for npz; export to Parquet"
                )
            arrays[f"{name}_{key}"] = np.array(own, str)
        arrays[f"{name}_vectors"] = np.ascontiguousarray(table.to_numpy())
        arrays[f"{name}_columns"] = np.array(table.columns.tolist(), str)
    return partial(np.savez, **arrays)


def read_vectors(source: str | PathLike[str] | pd.DataFrame, reading: Reading) -> pd.DataFrame:
    """Finite numbers, with a distinct label for each row."""
    name = "the DataFrame of vectors" if isinstance(source, pd.DataFrame) else str(source)
    try:
        table = source if isinstance(source, pd.DataFrame) else _read(Path(source), reading)
        if isinstance(table.index, pd.RangeIndex) and _begins_with_labels(table):
            table = table.set_index(table.columns[0])
        table = table.drop(columns="name", errors="ignore")
        labels = pd.Index([str(label).strip() for label in table.index])
        is_packed = (
            table.shape[1] == 1 and table.size and pd.api.types.is_list_like(table.iloc[0, 0])
        )
        numbers = np.stack(table.iloc[:, 0].tolist()) if is_packed else table.to_numpy()
        vectors = pd.DataFrame(numbers.astype(np.float64), labels)
    except (ValueError, TypeError, StopIteration, zipfile.BadZipFile) as error:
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


def _read(path: Path, reading: Reading) -> pd.DataFrame:
    if extension(path) == ".parquet":
        return read_parquet(path)
    if extension(path) != ".npz":
        table = reading.reader(pd.DataFrame()).read_numbers(path)
        return table.set_axis(list(map(unguarded, map(str, table.index))))
    with np.load(read_bytes(path), allow_pickle=False) as archive:
        labels = next(each for each in archive.values() if each.dtype.kind == "U")
        return pd.DataFrame(next(each for each in archive.values() if each.ndim == 2), labels)
