"""Exact Riemannian SGD on touched rows."""

__lazy_modules__ = ["kgzoo"]

import math

import torch
from torch import Tensor
from torch.linalg import vecdot

from kgzoo import KgzooError, Optimizer, geoopt
from kgzoo_optimizers import SgdOptions

# Points stay within the radius at which geoopt clips them in float32.
_MAX_NORM = math.atanh(0.996)
# A longer step ends on that radius in the same direction, and would overflow.
_MAX_STEP = 30.0
_TINY = 1e-30


class RiemannianSgd(Optimizer):
    """`x ← exp_x(−rate · grad)`, the update of geoopt's `RiemannianSGD` on `PoincareBallExact`."""

    rests_at_zero = traceable = True

    def __init__(
        self, options: SgdOptions, weight: Tensor, manifold: geoopt.Manifold | None
    ) -> None:
        super().__init__(options, weight, manifold)
        if manifold is not None and not isinstance(manifold, geoopt.PoincareBall):
            raise KgzooError(f"rsgd knows only the Poincaré ball; use radam on {manifold.name}")
        self.curvature = 0.0 if manifold is None else float(manifold.c.detach())

    def step(self, rows: Tensor, gradient: Tensor) -> None:
        vectors, rate = self.weight.index_select(0, rows), self.options.learning_rate
        if (ball := self.manifold) is None:
            vectors.sub_(gradient, alpha=rate)
        else:
            curvature = ball.c if ball.isp_c.requires_grad else self.curvature
            n, g = (curvature**0.5 * each.norm(dim=1) for each in (vectors, gradient))
            vg = curvature * vecdot(vectors, gradient)
            keep, push = _geodesic_step(n, vg, g.square(), rate)[..., None]
            # Without a gradient, not even rounding may move a point.
            vectors.mul_(keep.where(g[:, None] > 0, 1)).addcmul_(gradient, push)
        self.weight.index_copy_(0, rows, vectors)


def _geodesic_step(n: Tensor, vg: Tensor, gg: Tensor, rate: float) -> Tensor:
    """`(a, b)` such that the step takes the tangent vector v, with gradient g, to `a·v + b·g`.

    The geodesic stays in the plane of v and g, so it is followed in scalars, on the hyperboloid,
    where the point is `sinh(2n)·v/n` with n = ‖v‖. A unit of length is ½ along v, and
    `n / sinh(2n)` across it.
    """
    n = n.clamp(min=math.sqrt(_TINY))
    sinh = (2 * n).sinh()
    g_along = vg / n
    along, across_per_g = -rate / 2 * g_along, -rate * n / sinh
    across_squared = across_per_g.square() * (gg - g_along.square()).clamp(min=0)
    length = (along.square() + across_squared).clamp(min=_TINY).sqrt()
    length_sinh = length.clamp(max=_MAX_STEP).sinh()
    spread = length_sinh / length
    new_along = _cosh(length_sinh) * sinh + spread * along * _cosh(sinh)
    new_sinh = (new_along.square() + spread.square() * across_squared).clamp(min=_TINY).sqrt()
    new_n = (new_sinh + new_sinh.square() / (1 + _cosh(new_sinh))).log1p() / 2
    scale = new_n.clamp(max=_MAX_NORM) / new_sinh
    push = spread * across_per_g
    return scale * torch.stack([(new_along - push * g_along) / n, push])


def _cosh(sinh: Tensor) -> Tensor:
    return (1 + sinh.square()).sqrt()
