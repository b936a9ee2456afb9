"""Sinkhorn's iteration with ε annealed, for squared distances and uniform marginals."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from kgzoo_domains.kernels import DenseKernel, Logits, SparseKernel

Kernel = DenseKernel | SparseKernel

# ε starts at about this share of the mean cost, and is divided by this at each stage.
_HOTTEST, _COOLING = 0.06, 3
# A kernel is made again when the scales have moved so far that its smallest entries may matter.
_MOST_REMAKES = 3
_LARGEST_SCALE = math.exp(20)
# To read the error, the host has to wait for a GPU.
_STEPS_TO_A_CHECK = {"cpu": 1, "cuda": 10}


def mean_squared_distance(x: Tensor, y: Tensor) -> float:
    """Over all pairs of a row of x and a row of y."""
    spread = x.var(0, correction=0) + y.var(0, correction=0)
    return float((spread + (x.mean(0) - y.mean(0)).square()).sum())


@dataclass(frozen=True)
class TransportPlan:
    """The P that minimises `⟨P, C⟩ − ε·entropy(P)`, with `C[i, j] = ‖x_i − y_j‖²`."""

    marginal_error: float
    """Each row sums to exactly 1/n. This is the L1 distance of the columns' sums from 1/m."""
    potential: Tensor
    _kernel: Kernel
    _scale: Tensor
    _centres: tuple[Tensor, Tensor]

    @classmethod
    @torch.no_grad()
    def between(
        cls,
        x: Tensor,
        y: Tensor,
        epsilon: float,
        *,
        tolerance: float = 0.01,
        iterations: int = 100,
        start: Tensor | None = None,
    ) -> "TransportPlan":
        """Each stage of ε ends at `tolerance` or after `iterations`.

        `start` is the `potential` of a plan between these vectors, before they moved a little.
        """
        # Moving a cloud does not change the plan. Once both are centred, an infinite ε has the
        # potential 0, and the products lose no digits.
        centres = x.mean(0), y.mean(0)
        potential = y.new_zeros(len(y), dtype=torch.float64) if start is None else start
        logits, source = Logits(x - centres[0], y - centres[1], potential, epsilon), None
        hottest = (
            _HOTTEST * mean_squared_distance(x, y) if start is None else logits.sparse_epsilon()
        )
        stages = round(math.log(max(hottest / epsilon, 1), _COOLING))
        for stage in reversed(range(stages + 1)):
            logits = replace(logits, epsilon=epsilon * _COOLING**stage)
            for _ in range(1 if stage else _MOST_REMAKES):
                kernel, source = _kernel_for(logits, source, tolerance)
                scale, error, better = _iterate(kernel, tolerance, iterations)
                logits = replace(logits, potential=logits.potential + logits.epsilon * better.log())
                if kernel.logits.holds(logits, kernel.depth, tolerance):
                    break
        if start is not None and error > 2 * tolerance:  # the vectors have moved too far
            return cls.between(x, y, epsilon, tolerance=tolerance, iterations=iterations)
        return cls(error, logits.potential, kernel, scale, centres)

    def blocks(self) -> Iterator[tuple[slice, Tensor]]:
        """The rows of `n·P`, which sum to 1, some at a time. A block may be a sparse tensor."""
        return self._kernel.stochastic_blocks(self._scale)

    def partners(self) -> tuple[Tensor, Tensor]:
        """For each x: the largest share of its mass that goes to one y, and that y's index."""
        return self._kernel.largest(self._scale)

    def barycentres(self) -> tuple[Tensor, Tensor, Tensor, float]:
        """Where each x is sent and each y comes from, on average; each y's mass; and `⟨P, C⟩`."""
        x, y = self._kernel.logits.x, self._kernel.logits.y
        weighted = torch.cat([x, torch.ones_like(x[:, :1])], 1) / len(x)
        sent, received = torch.empty_like(x), y.new_zeros(len(y), y.shape[1] + 1)
        for rows, block in self.blocks():
            sent[rows] = block @ y
            received += block.T @ weighted[rows]
        mass = received[:, -1]
        apart = self._centres[1] - self._centres[0]
        cost = (x * (x - 2 * sent)).sum(1).mean() + mass @ (y + apart).square().sum(1)
        sources = received[:, :-1] / mass.clamp(min=torch.finfo(y.dtype).tiny)[:, None]
        return sent + self._centres[1], sources + self._centres[0], mass, float(cost)


def _kernel_for(
    logits: Logits, source: SparseKernel | None, tolerance: float
) -> tuple[Kernel, SparseKernel | None]:
    """The kernel, and the list of entries from which later ones can be cut."""
    if source and source.logits.holds(logits, source.depth, tolerance):
        return source.narrowed(logits), source
    source = SparseKernel.of(logits)
    return source or DenseKernel(logits), source


def _iterate(kernel: Kernel, tolerance: float, iterations: int) -> tuple[Tensor, float, Tensor]:
    """The columns' scales, their marginal error, and the scales after one more, unmeasured step."""
    count, width = len(kernel.logits.x), len(kernel.logits.y)
    scale = torch.ones_like(kernel.logits.potential)
    left = iterations if kernel.is_stored else math.ceil(iterations / 10)
    stride = _STEPS_TO_A_CHECK[scale.device.type] if kernel.is_stored else 1
    while True:
        ratios = kernel.column_sums(scale).mul_(width / count)
        better = (scale / ratios).clamp_(1 / _LARGEST_SCALE, _LARGEST_SCALE)
        if not left % stride:
            error = float((ratios - 1).abs_().mean())
            if not error > tolerance or not left:
                return scale, error, better
        scale, left = better, left - 1
