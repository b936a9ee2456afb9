"""Sinkhorn's iteration with ε annealed, for squared distances and uniform marginals."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from kgzoo.transport.kernels import DenseKernel, Logits, SparseKernel

Kernel = DenseKernel | SparseKernel

_COOLING = 3
# A dense stage that only leads to the next may stop at this error.
_ROUGH = 0.05
# A kernel is made again when the scales have moved so far that its smallest entries may matter.
_MOST_REMAKES = 3
_LARGEST_SCALE = math.exp(20)


def mean_squared_distance(x: Tensor, y: Tensor) -> float:
    """Over all pairs of a row of x and a row of y."""
    spread = x.var(0, correction=0) + y.var(0, correction=0)
    return float((spread + (x.mean(0) - y.mean(0)).square()).sum())


@dataclass(frozen=True)
class TransportPlan:
    """The P that minimises `⟨P, C⟩ − ε·entropy(P)`, with `C[i, j] = ‖x_i − y_j‖²`."""

    marginal_error: float
    """Each row sums to exactly 1/n. This is the L1 distance of the columns' sums from 1/m."""
    _kernel: Kernel
    _scale: Tensor
    _centre: Tensor
    _warm_epsilon: float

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
        start: "WarmStart | None" = None,
    ) -> "TransportPlan":
        """Each stage of ε ends at `tolerance` or after `iterations`."""
        centre = (x.mean(0) + y.mean(0)) / 2
        x, y = x - centre, y - centre
        norms = y.double().square().sum(1)
        potential, hottest = start or (0, mean_squared_distance(x, y) / 2 / _COOLING**2)
        stages = math.ceil(math.log(max(hottest / epsilon, 1), _COOLING) - 1e-9)
        logits, source, warm_epsilon = Logits(x, y, potential - norms, epsilon), None, epsilon
        for stage in reversed(range(stages + 1)):
            logits = replace(logits, epsilon=epsilon * _COOLING**stage)
            for _ in range(_MOST_REMAKES):
                kernel, source = _kernel_for(logits, source)
                goal = max(tolerance, _ROUGH) if stage and source is None else tolerance
                scale, error = _iterate(kernel, goal, iterations)
                logits = replace(logits, potential=logits.potential + logits.epsilon * scale.log())
                if kernel.logits.holds(logits, kernel.depth):
                    break
            if source is None:
                warm_epsilon = logits.epsilon / _COOLING
        return cls(error, kernel, scale, centre, max(warm_epsilon, epsilon))

    @property
    def warm_start(self) -> "WarmStart":
        """For the plan between these vectors after they have moved a little."""
        logits = self._kernel.logits
        norms = logits.y.double().square().sum(1)
        return logits.potential + logits.epsilon * self._scale.log() + norms, self._warm_epsilon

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
        cost = (x * (x - 2 * sent)).sum(1).mean() + mass @ y.square().sum(1)
        sources = received[:, :-1] / mass.clamp(min=torch.finfo(y.dtype).tiny)[:, None]
        return sent + self._centre, sources + self._centre, mass, float(cost)


WarmStart = tuple[Tensor, float]  # the columns' potential, and the ε to anneal from


def _kernel_for(logits: Logits, source: SparseKernel | None) -> tuple[Kernel, SparseKernel | None]:
    """The kernel, and the list of entries from which later ones can be cut."""
    if source and source.logits.holds(logits, source.depth):
        return source.narrowed(logits), source
    source = SparseKernel.of(logits)
    return source or DenseKernel(logits), source


def _iterate(kernel: Kernel, tolerance: float, iterations: int) -> tuple[Tensor, float]:
    """The columns' scales, and their marginal error."""
    count, width = len(kernel.logits.x), len(kernel.logits.y)
    scale = torch.ones_like(kernel.logits.potential)
    left = iterations if kernel.is_stored else math.ceil(iterations / 10)
    while True:
        ratios = kernel.column_sums(scale).mul_(width / count)
        error = float((ratios - 1).abs_().mean())
        if not error > tolerance or not left:
            return scale, error
        scale, left = scale.div_(ratios).clamp_(1 / _LARGEST_SCALE, _LARGEST_SCALE), left - 1
