"""The maximum mean discrepancy regularizer."""

import torch
from torch import Tensor

from kgzoo_domains.clouds import TwoClouds
from kgzoo_domains.sinkhorn import mean_squared_distance

_KERNELS = 5
_WIDEST = 4


class Mmd(TwoClouds):
    """MMD² between a batch's entities of the two domains.

    The bandwidths follow the mean squared distance between the domains, taken once an epoch.
    """

    _bandwidth: float | None = None

    def penalty(self, ids: Tensor) -> Tensor:
        if self._bandwidth is None:
            self._bandwidth = mean_squared_distance(*self.clouds(ids.device)) or 1.0
        (ids, sides), most = self.in_batch(ids), self.options.mmd_sample
        order = torch.randperm(len(ids), device=ids.device)
        ids, sides = ids[order], sides[:, order]
        sides &= sides.cumsum(1) <= most
        taken = (~sides.any(0)).byte().argsort(stable=True)[: 2 * most]
        vectors: Tensor = self.entities(ids[taken])
        return self.options.mmd_weight * squared_mmd(vectors, sides[:, taken], self._bandwidth)

    def end_epoch(self) -> None:
        self._bandwidth = None


def squared_mmd(vectors: Tensor, sides: Tensor, bandwidth: float) -> Tensor:
    """The unbiased estimate between the rows that the two `sides` mark, or 0 if one has under two.

    The kernel is the sum of `exp(−‖x − y‖² / (c·bandwidth))` over c = 4, 2, 1, ½ and ¼.
    """
    scaled = (vectors - vectors.detach().mean(0)) / (_WIDEST * bandwidth) ** 0.5
    norms = scaled.square().sum(1)
    kernel = total = torch.addmm(-norms[:, None] - norms, scaled, scaled.T, alpha=2).exp()
    for _ in range(_KERNELS - 1):
        kernel = kernel.square()
        total = total + kernel
    sides = sides.to(vectors.dtype)
    sums, sizes = sides @ total @ sides.T, sides.sum(1)
    within = (sums.diagonal() - _KERNELS * sizes) / (sizes * (sizes - 1)).clamp(min=1)
    return (within.sum() - 2 * sums[0, 1] / sizes.prod().clamp(min=1)) * (sizes.min() > 1)
