"""The Gibbs kernel `exp((g_j + 2⟨x_i, y_j⟩) / ε)`, with each row's largest entry scaled to 1.

At a small ε nearly all of it is negligible, so it is kept as a list of entries. At a large ε it is
kept whole if it fits, and is otherwise computed again for each use.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from kgzoo import first_of_groups

_BLOCK = {"cpu": 2**19, "cuda": 2**25}
_FEWEST_ROWS = 64
_MOST_DENSE = 2**26
_MOST_SPARSE_PER_ROW = 128
_SPARSE_BELOW = 1 / 16
_ENTRIES_PER_ROW = 32
# Entries below exp(−depth) are left out of a list, or raised to it in a matrix: lower ones would
# be denormal, and slow. Below exp(−negligible) they do not matter.
_SPARSE_DEPTH, _DENSE_DEPTH, _NEGLIGIBLE = 28, 60, 14


@dataclass(frozen=True)
class Logits:
    """The kernel's exponents, for centred x and y. The cost's ‖y‖² is part of the potential g."""

    x: Tensor
    y: Tensor
    potential: Tensor
    epsilon: float

    def of(self, rows: slice) -> Tensor:
        shift = (self.potential / self.epsilon).to(self.y.dtype)
        block = torch.addmm(shift, self.x[rows], self.y.T, alpha=2 / self.epsilon)
        return block.sub_(block.amax(1, keepdim=True))

    def blocks(self) -> list[slice]:
        step = max(_FEWEST_ROWS, _BLOCK[self.x.device.type] // len(self.y))
        return [slice(start, start + step) for start in range(0, len(self.x), step)]

    def sample(self) -> Tensor:
        return self.of(slice(None, None, math.ceil(len(self.x) / _FEWEST_ROWS)))

    def sparse_epsilon(self) -> float:
        """The ε at which a row has just a few dozen entries that matter."""
        sample = self.sample()
        count = min(_ENTRIES_PER_ROW * math.ceil(len(self.y) / len(self.x)), len(self.y)) * len(
            sample
        )
        return -float(sample.flatten().topk(count).values[-1]) * self.epsilon / _SPARSE_DEPTH

    def holds(self, other: "Logits", depth: float, tolerance: float) -> bool:
        """Whether what lies below `depth` here is negligible in `other`, in nearly all columns."""
        moved = other.potential - self.potential
        low, high = moved.quantile(moved.new_tensor([tolerance / 2, 1 - tolerance / 2])).tolist()
        return bool(depth * self.epsilon - (high - low) >= _NEGLIGIBLE * other.epsilon)


class DenseKernel:
    depth = _DENSE_DEPTH

    def __init__(self, logits: Logits) -> None:
        self.logits = logits
        self.is_stored = len(logits.x) * len(logits.y) <= _MOST_DENSE
        self._blocks = list(self._compute()) if self.is_stored else None

    def _compute(self) -> Iterator[tuple[slice, Tensor]]:
        for rows in self.logits.blocks():
            block = self.logits.of(rows).clamp_(min=-_DENSE_DEPTH)
            yield rows, block.mul_(math.log2(math.e)).exp2_()  # faster than exp

    def column_sums(self, scale: Tensor) -> Tensor:
        """Of the kernel with its columns times `scale`, and then each row summing to 1."""
        sums, narrow = torch.zeros_like(scale), scale.to(self.logits.y.dtype)
        for _, block in self._blocks or self._compute():
            sums += (block @ narrow).reciprocal_() @ block
        return sums.mul_(scale)

    def stochastic_blocks(self, scale: Tensor) -> Iterator[tuple[slice, Tensor]]:
        for rows, block in self._blocks or self._compute():
            scaled = block * scale.to(block.dtype)
            yield rows, scaled.div_(scaled.sum(1, keepdim=True))

    def largest(self, scale: Tensor) -> tuple[Tensor, Tensor]:
        """Each stochastic row's largest entry, and its column."""
        values = self.logits.x.new_empty(len(self.logits.x))
        columns = torch.empty_like(values, dtype=torch.long)
        for rows, block in self.stochastic_blocks(scale):
            values[rows], columns[rows] = block.max(1)
        return values, columns


@dataclass(frozen=True)
class SparseKernel:
    logits: Logits
    rows: Tensor
    columns: Tensor
    values: Tensor

    depth = _SPARSE_DEPTH
    is_stored = True

    @classmethod
    def of(cls, logits: Logits) -> "SparseKernel | None":
        """None unless few enough entries matter."""
        count, width = len(logits.x), len(logits.y)
        room = min(_MOST_SPARSE_PER_ROW * max(count, width), _SPARSE_BELOW * count * width)
        sample = logits.sample()
        if (sample > -_SPARSE_DEPTH).sum() * count > room * len(sample):
            return None
        # Filled in place: small results kept between large blocks would fragment the heap.
        exponents, filled = logits.x.new_empty(int(2 * room)), 0
        places = torch.empty_like(exponents, dtype=torch.long)
        for rows in logits.blocks():
            block = logits.of(rows).view(-1)
            found = (block > -_SPARSE_DEPTH).nonzero()[:, 0]
            start, filled = filled, filled + len(found)
            if filled > len(places):  # the sample misled
                return None
            places[start:filled], exponents[start:filled] = found + rows.start * width, block[found]
        places, values = places[:filled], exponents[:filled].double().exp()
        return cls(logits, places // width, places % width, values)

    def narrowed(self, logits: Logits) -> "SparseKernel":
        """The kernel for `logits`, which this one must hold, without a look at the vectors."""
        moved = (logits.potential - self.logits.potential)[self.columns]
        exponents = self.values.log().mul_(self.logits.epsilon).add_(moved).div_(logits.epsilon)
        tops = exponents.new_full((len(logits.x),), -torch.inf)
        exponents -= tops.scatter_reduce_(0, self.rows, exponents, "amax")[self.rows]
        kept = (exponents > -_SPARSE_DEPTH).nonzero()[:, 0]
        return SparseKernel(logits, self.rows[kept], self.columns[kept], exponents[kept].exp_())

    def column_sums(self, scale: Tensor) -> Tensor:
        return torch.zeros_like(scale).scatter_add_(0, self.columns, self._stochastic(scale))

    def stochastic_blocks(self, scale: Tensor) -> Iterator[tuple[slice, Tensor]]:
        x, y = self.logits.x, self.logits.y
        places, values = torch.stack([self.rows, self.columns]), self._stochastic(scale).to(x.dtype)
        with torch.sparse.check_sparse_tensor_invariants(False):
            shape = len(x), len(y)
            block = torch.sparse_coo_tensor(
                places, values, shape, device=x.device, is_coalesced=True
            )
        yield slice(None), block

    def largest(self, scale: Tensor) -> tuple[Tensor, Tensor]:
        values, order = self._stochastic(scale).sort(descending=True, stable=True)
        best = first_of_groups(self.rows[order])
        return values[best].to(self.logits.x.dtype), self.columns[order[best]]

    def _stochastic(self, scale: Tensor) -> Tensor:
        values = scale.gather(0, self.columns).mul_(self.values)
        totals = values.new_zeros(len(self.logits.x)).scatter_add_(0, self.rows, values)
        return values.div_(totals.gather(0, self.rows))
