"""Counting and grouping with NumPy."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

_ROWS_AT_ONCE = 2000


class Counts:
    """How often each key occurs, by a hash table. Any other key has the count 0."""

    def __init__(self, keys: Ints) -> None:
        codes, self.keys = pd.factorize(keys)
        self.counts = np.bincount(codes, minlength=len(self.keys) + 1)
        self._index = pd.Index(self.keys)

    def __getitem__(self, keys: Ints) -> Ints:
        return np.asarray(self.counts[self.find(keys)])

    def find(self, keys: Ints) -> Ints:
        """Each one's place among the distinct keys, in order of first occurrence, or -1."""
        return self._index.get_indexer(pd.Index(keys.ravel(), copy=False)).reshape(keys.shape)


def ranges(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """For every member of the given ranges: which range it is in, and the member."""
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return owner, np.arange(len(owner)) + (starts - np.cumsum(lengths) + lengths)[owner]


def equal_ranges(ascending: Ints, wanted: Ints) -> tuple[Ints, Ints]:
    """For every entry that equals a wanted value: that value's place, and the entry's."""
    first, end = (np.searchsorted(ascending, wanted, side) for side in ("left", "right"))
    return ranges(first, end - first)


def best_of_groups(groups: Ints, values: Floats, count: int) -> Ints:
    """The places of each group's highest values, in order of group and then from the highest."""
    # A float's bits sort as it does, once a negative one's are flipped. One key sorts fastest.
    bits = values.astype(np.float32).view(np.int32).astype(np.int64)
    ranks = np.where(bits < 0, bits ^ 0x7FFFFFFF, bits)
    groups = pd.factorize(groups, sort=True)[0] if groups.max(initial=0) >= 2**30 else groups
    order = np.argsort((groups.astype(np.int64) << 32) - ranks, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    sizes = np.diff(starts, append=len(order))
    return order[ranges(starts, sizes.clip(max=count))[1]]


def sums(groups: Ints, values: Any, count: int) -> Floats:
    return np.bincount(groups, values, count).astype(float)


def maxima(groups: Ints, values: Any, count: int, empty: float = 0) -> Floats:
    found = np.full(count, -np.inf)
    np.maximum.at(found, groups, values)
    return np.where(found == -np.inf, empty, found)


def ratio(numerator: Any, denominator: Any) -> Floats:
    """NaN where the denominator is 0."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))


def blocks(count: int, size: int) -> Iterator[slice]:
    return (slice(first, first + size) for first in range(0, count, size))


def largest_products(
    left: csr_array, right: csr_array, count: int, diagonal: bool = True
) -> csr_array:
    """The largest entries of each row of their product. It is never held whole."""
    parts = []
    for rows in blocks(max(left.shape[0], 1), _ROWS_AT_ONCE):
        product = (left[rows] @ right).tocoo()
        row = product.row + rows.start
        kept = np.flatnonzero((diagonal | (row != product.col)) & (product.data > 0))
        kept = kept[best_of_groups(row[kept], product.data[kept], count)]
        parts.append((product.data[kept], row[kept], product.col[kept]))
    values, *places = map(np.concatenate, zip(*parts, strict=True))
    return csr_array((values, tuple(places)), (left.shape[0], right.shape[1]))
