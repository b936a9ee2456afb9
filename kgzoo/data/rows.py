"""Rows of text in bulk. Each distinct text is held, and worked on, once."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kgzoo.errors import KgzooError

Ints = NDArray[np.signedinteger]
Mask = NDArray[np.bool_]

_FIRST_ROWS = 100  # which are looked at without indexing all


@dataclass(frozen=True, eq=False)
class Rows:
    """Row after row, `lengths` says how many of `codes` it has. A code is a place in `texts`.

    The first text is the empty one, and no other is empty.
    """

    texts: Sequence[str]
    codes: Ints
    lengths: Ints

    @classmethod
    def of(cls, rows: Iterable[Sequence[str]]) -> "Rows":
        if isinstance(rows, Rows):
            return rows
        numbering, codes, lengths = _numbering(), array("i"), array("q")
        for row in rows:
            codes.extend(map(numbering.__getitem__, row))
            lengths.append(len(row))
        return cls(list(numbering), np.asarray(codes), np.asarray(lengths))

    @classmethod
    def of_frame(cls, frame: pd.DataFrame) -> "Rows":
        """A missing value is an empty cell."""
        numbering, codes = _numbering(), np.empty(frame.shape, np.int32)
        for place, (name, column) in enumerate(frame.items()):
            try:
                picks, values = pd.factorize(column)
            except (TypeError, NotImplementedError):
                raise KgzooError(
                    f"the column {name!r} holds lists or records, not labels"
                ) from None
            # A gap turns a column of integers into floats; 1990 must not become "1990.0".
            distinct = pd.Series(values).infer_objects()
            if pd.api.types.is_float_dtype(distinct) and (distinct % 1 == 0).all():
                texts = [str(int(number)) for number in distinct]
            else:
                texts = distinct.astype("string").tolist()
            codes[:, place] = _codes(numbering, [*texts, ""])[picks]
        return cls(list(numbering), codes.ravel(), np.full(len(frame), frame.shape[1]))

    @classmethod
    def concat(cls, parts: Sequence["Rows"]) -> "Rows":
        numbering = _numbering()
        codes = np.concatenate([_codes(numbering, part.texts)[part.codes] for part in parts])
        return cls(list(numbering), codes, np.concatenate([part.lengths for part in parts]))

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[list[str]]:
        cells = np.array(self.texts, object)[self.codes].tolist()
        return (cells[start:end] for start, end in pairwise([0, *self.lengths.cumsum().tolist()]))

    def row(self, index: int) -> list[str]:
        start = self.starts[index] if index > _FIRST_ROWS else self.lengths[:index].sum()
        return [self.texts[code] for code in self.codes[start : start + self.lengths[index]]]

    @property
    def is_rectangular(self) -> bool:
        return len(self.codes) == len(self) * self.width

    @cached_property
    def width(self) -> int:
        """The most cells in a row."""
        return int(self.lengths.max(initial=0))

    @cached_property
    def starts(self) -> Ints:
        return np.asarray(self.lengths.cumsum() - self.lengths)

    @cached_property
    def owners(self) -> Ints:
        """Each cell's row."""
        return np.arange(len(self), dtype=np.int32).repeat(self.lengths)

    @cached_property
    def places(self) -> Ints:
        """Each cell's column."""
        return np.asarray(np.arange(len(self.codes)) - self.starts.repeat(self.lengths), np.int32)

    def column(self, place: int) -> Ints:
        """Each row's code in a column; that of the empty text where the row is shorter."""
        if self.is_rectangular and place < self.width:
            return self.codes[place :: self.width].copy()
        codes, long_enough = np.zeros(len(self), np.int32), self.lengths > place
        codes[long_enough] = self.codes[self.starts[long_enough] + place]
        return codes

    def cells_where(self, test: Callable[[str], object]) -> Mask:
        return np.fromiter(map(bool, map(test, self.texts)), bool)[self.codes]

    def rows_with(self, cells: Mask) -> Mask:
        rows = np.zeros(len(self), bool)
        rows[self.owners[cells]] = True
        return rows

    def keep_rows(self, rows: Mask) -> "Rows":
        if rows.all():
            return self
        return Rows(self.texts, self.codes[rows.repeat(self.lengths)], self.lengths[rows])

    def take(self, order: Ints) -> "Rows":
        lengths = self.lengths[order]
        shifts = self.starts[order] - (lengths.cumsum() - lengths)
        cells = np.arange(lengths.sum()) + shifts.repeat(lengths)
        return Rows(self.texts, self.codes[cells], lengths)

    def keep_cells(self, cells: Mask) -> "Rows":
        lengths = np.bincount(self.owners[cells], minlength=len(self))
        return Rows(self.texts, self.codes[cells], lengths)

    def rewrite(self, change: Callable[[str], str], cells: Mask | None = None) -> "Rows":
        """With the text of those cells, or of all, changed."""
        if (changed := list(map(change, self.texts))) == self.texts:
            return self
        numbering = _numbering()
        codes = _codes(numbering, changed)[self.codes]
        if cells is not None:
            codes = np.where(cells, codes, _codes(numbering, self.texts)[self.codes])
        return Rows(list(numbering), codes, self.lengths)


def _numbering() -> dict[str, int]:
    return defaultdict(count(1).__next__, {"": 0})


def _codes(numbering: dict[str, int], texts: Iterable[str]) -> Ints:
    return np.fromiter(map(numbering.__getitem__, texts), np.int32)
