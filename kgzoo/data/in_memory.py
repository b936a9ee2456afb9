"""Data that is held in memory, or by another library."""

__lazy_modules__ = ["narwhals"]

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import narwhals
import numpy as np
import pandas as pd

from kgzoo.data.dataset import Dataset
from kgzoo.errors import KgzooError
from kgzoo.registry.discovery import components, find

Table = str | PathLike[str] | pd.DataFrame | Dataset


def as_table(source: Any) -> Table:
    """A `source` plugin takes `LIBRARY:NAME`, and the objects of the library of its name."""
    if isinstance(source, str):
        library, colon, name = source.partition(":")
        libraries, given = [library] * (bool(colon) and not Path(source).exists()), name
    else:
        libraries = [each.__module__.partition(".")[0] for each in type(source).__mro__]
        given = source
    for part in components("source"):
        if part.name in libraries:
            source = find("source", part.name).component.load()(given)
            break
    return (
        source if isinstance(source, str | PathLike | pd.DataFrame | Dataset) else _as_frame(source)
    )


def _as_frame(source: Any) -> pd.DataFrame:
    frame = narwhals.from_native(source, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, narwhals.DataFrame):
        # Arrow's types keep large whole numbers exact beside gaps.
        table: pd.DataFrame = frame.to_arrow().to_pandas(types_mapper=pd.ArrowDtype)
        return table
    if isinstance(source, np.ndarray) and source.ndim == 2:
        return pd.DataFrame(source)
    rows = list(source) if isinstance(source, Iterable) else [source]
    for kind in set(map(type, rows)):
        if issubclass(kind, str | bytes) or not issubclass(kind, Sequence | Mapping | np.ndarray):
            raise KgzooError(
                "facts come as a path, a table, a graph or a list of tuples, not as "
                f"{str(next(row for row in rows if type(row) is kind))[:60]!r}"
            )
    widths = set(map(len, rows))
    if len(widths) > 1 and not isinstance(rows[0], Mapping):
        # pandas deprecates rows of unequal lengths, which facts with qualifiers have.
        gaps = [None] * max(widths)
        rows = [[*row, *gaps[len(row) :]] for row in rows]
    return pd.DataFrame(rows, dtype=object)
