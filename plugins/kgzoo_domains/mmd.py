"""The maximum mean discrepancy regularizer."""

import torch
from torch import Tensor

from kgzoo import mean_squared_distance
from kgzoo_domains.clouds import TwoClouds

_KERNELS = 5
_WIDEST = 4


class Mmd(TwoClouds):
    """MMD² between a batch's entities of the two domains.

    The bandwidths follow the mean squared distance between the domains, taken once an epoch.
    """

    _bandwidth: float | None = None

    def penalty(self, ids: Tensor) -> Tensor:
        if self._bandwidth is None:
            self._bandwidth = mean_squared_distance(*self.clouds()) or 1.0
        first, second = (
            own[torch.randperm(len(own), device=own.device)[: self.options.mmd_sample]]
            for own in self.in_batch(ids)
        )
        vectors: Tensor = self.entities(torch.cat([first, second]))
        if min(len(first), len(second)) < 2:
            return 0 * vectors.sum()
        return self.options.mmd_weight * squared_mmd(vectors, len(first), self._bandwidth)

    def end_epoch(self) -> None:
        self._bandwidth = None


def squared_mmd(vectors: Tensor, first: int, bandwidth: float) -> Tensor:
    """The unbiased estimate between the `first` rows and the rest.

    The kernel is the sum of `exp(−‖x − y‖² / (c·bandwidth))` over c = 4, 2, 1, ½ and ¼.
    """
    scaled = (vectors - vectors.detach().mean(0)) / (_WIDEST * bandwidth) ** 0.5
    norms = scaled.square().sum(1)
    kernel = total = torch.addmm(-norms[:, None] - norms, scaled, scaled.T, alpha=2).exp()
    for _ in range(_KERNELS - 1):
        kernel = kernel.square()
        total = total + kernel
    sizes = vectors.new_tensor([first, len(vectors) - first])
    sides = torch.block_diag(vectors.new_ones(first, 1), vectors.new_ones(len(vectors) - first, 1))
    sums = sides.T @ total @ sides
    within = (sums.diagonal() - _KERNELS * sizes) / (sizes * (sizes - 1))
    return within.sum() - 2 * sums[0, 1] / sizes.prod()
