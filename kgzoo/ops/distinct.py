"""Sizes that depend on the data, found without making the host wait for a GPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor

# Elsewhere, a result whose size depends on the data stalls the queue of work.
_NEVER_WAITED_FOR = ("cpu",)
_COUNTING_BEATS_SORTING = 10
_TRACING = ContextVar("tracing", default=False)


@contextmanager
def tracing() -> Iterator[None]:
    token = _TRACING.set(True)
    try:
        yield
    finally:
        _TRACING.reset(token)


def is_tracing() -> bool:
    """Whether the work is being recorded, to be compiled."""
    return _TRACING.get()


def has_fixed_shapes(ids: Tensor) -> bool:
    """Whether no shape may depend on the values of these."""
    return is_tracing() or ids.device.type not in _NEVER_WAITED_FOR


def size_within(size: Tensor, bound: int) -> int:
    """`size` on a CPU, and elsewhere its upper `bound`."""
    return bound if has_fixed_shapes(size) else int(size)


def distinct_ids(ids: Tensor, population: int, exact: bool = False) -> tuple[Tensor, Tensor]:
    """The ascending distinct ones of `ids`, all below `population`, and each id's place there.

    Off the CPU, and unless `exact`, random others take the place of the repeats.
    """
    if not exact and has_fixed_shapes(ids):
        return _padded(ids, population)
    if population > _COUNTING_BEATS_SORTING * len(ids):
        rows, places = ids.unique(return_inverse=True)
        return rows, places
    rows = ids.new_zeros(population, dtype=torch.bool).index_fill_(0, ids, True).nonzero()[:, 0]
    places = ids.new_empty(population).scatter_(0, rows, torch.arange(len(rows), device=ids.device))
    return rows, places.index_select(0, ids)


def _padded(ids: Tensor, population: int) -> tuple[Tensor, Tensor]:
    count = min(len(ids), population)
    start = torch.randint(population, (), device=ids.device)
    offered = torch.cat([ids, (start + torch.arange(count, device=ids.device)) % population])
    ascending, order = offered.sort(stable=True)
    is_first = ascending.diff(prepend=ascending[:1] - 1) > 0
    earliest = order.where(is_first, len(offered)).topk(count, largest=False, sorted=False).values
    rows = offered[earliest].sort().values
    return rows, torch.searchsorted(rows, ids.contiguous())
