"""Adds up rows by their ids, in one order however many threads there are."""

from collections.abc import Callable, Sequence
from functools import cache

import torch
from torch import Tensor

from kgzoo.ops.distinct import is_tracing


def add_rows(total: Tensor, places: Sequence[Tensor], parts: Sequence[Tensor]) -> None:
    """Compiled for several threads, each number would be added atomically, in no certain order."""
    is_atomic = is_tracing() and total.is_cpu and torch.get_num_threads() > 1
    (_uncompiled() if is_atomic else _add_rows)(total, list(places), list(parts))


def _add_rows(total: Tensor, places: list[Tensor], parts: list[Tensor]) -> None:
    for place, part in zip(places, parts, strict=True):
        total.index_add_(0, place, part)


@cache
def _uncompiled() -> Callable[[Tensor, list[Tensor], list[Tensor]], None]:
    return torch.library.custom_op("kgzoo::add_rows", _add_rows, mutates_args=["total"])
