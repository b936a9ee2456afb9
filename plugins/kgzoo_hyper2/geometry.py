"""Hyperbolic distance from six inner products of tangent vectors.

It is written in sinh and cosh of the tangent norms, not in ball coordinates, so that there is no
`1 - ‖x‖²` to cancel near the boundary.
"""

import math
from typing import Any

import torch
from torch import Tensor, addcmul

from kgzoo import Vector, inner_products

# Longer tangent vectors are cut back to the radius 1 - 1e-5, as geoopt cuts them in float64.
_MAX_NORM = math.atanh(1 - 1e-5)
_TINY = 1e-30


def squared_distance(x: Vector, y: Vector, r: Tensor, curvature: float) -> Tensor:
    """`dist(exp0(x), exp0(y) ⊕ exp0(r))²` on the Poincaré ball."""
    products = inner_products((x, x), (y, y), (r, r), (x, y), (x, r), (y, r))
    if curvature == 1:
        return _on_unit_ball(*products)
    return _on_unit_ball(*(curvature * product for product in products)) / curvature


def _on_unit_ball(xx: Tensor, yy: Tensor, rr: Tensor, xy: Tensor, xr: Tensor, yr: Tensor) -> Tensor:
    """With S, G and Q from `_Lift`, and P = 1 + 2S, `sinh²(dist / 2)` is

        Sx + Sr·Px − 2·Gx·Gr·xr + Sy·Px·Pr + 2·Gy·(Px·Gr·yr − Pr·Gx·xy) − 4·Qy·Gx·Gr·yr·xy

    Factors without y are multiplied first, since y is the open slot of most queries.
    """
    sx, gx, _ = _Lift.apply(xx)
    sy, gy, qy = _Lift.apply(yy)
    sr, gr, _ = _Lift.apply(rr)
    px, pr = 1 + 2 * sx, 1 + 2 * sr
    xy, yr = xy * (-2 * gx), yr * (2 * gr)
    z = addcmul(addcmul(sx, sr, px), gx * gr, xr, value=-2)
    z = addcmul(z, sy, px * pr)
    z = addcmul(z, gy, addcmul(px * yr, pr, xy))
    distance: Tensor = _SquaredDistance.apply(addcmul(z, qy * yr, xy))
    return distance


# The two functions below are smooth at 0, though the square roots inside them are not. Their own
# derivatives keep the gradient right at the origin and for equal points, in half the passes.


class _Lift(torch.autograd.Function):
    """From n²: S = sinh²n, G = sinh n · cosh n / n, and Q = S / n²."""

    @staticmethod
    def forward(ctx: Any, squared_norm: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        squared_norm = squared_norm.clamp(min=_TINY)
        s = squared_norm.sqrt().clamp_(max=_MAX_NORM).sinh_().square_()
        q = s / squared_norm
        g = addcmul(q, q, s).sqrt_()
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(squared_norm, s, g, q)
        return s, g, q

    @staticmethod
    def backward(ctx: Any, by_s: Tensor, by_g: Tensor, by_q: Tensor | None) -> Tensor:
        squared_norm, s, g, q = ctx.saved_tensors
        uncut = torch.lt(squared_norm, _MAX_NORM**2, out=torch.empty_like(s))
        s_slope = g * uncut
        rest = (s + 0.5).mul_(uncut).sub_(g, alpha=0.5).mul_(by_g)
        if by_q is not None:
            rest.addcmul_(s_slope - q, by_q)
        return s_slope.mul_(by_s).addcdiv_(rest, squared_norm.clamp(min=torch.finfo(s.dtype).eps))


class _SquaredDistance(torch.autograd.Function):
    """From z = sinh²(d / 2): d². `torch.asinh` would take longer than all the rest together."""

    @staticmethod
    def forward(ctx: Any, z: Tensor) -> Tensor:
        z = z.clamp(min=_TINY)
        half_sinh = addcmul(z, z, z).sqrt_()
        distance = z.add_(half_sinh).mul_(2).log1p_()
        ctx.save_for_backward(distance, half_sinh)
        return distance * distance

    @staticmethod
    def backward(ctx: Any, by_output: Tensor) -> Tensor:
        distance, half_sinh = ctx.saved_tensors
        slope: Tensor = distance / half_sinh
        return slope.mul_(by_output).mul_(2)
