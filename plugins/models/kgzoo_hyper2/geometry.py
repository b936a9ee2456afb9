"""Hyperbolic distance from six inner products of tangent vectors.

It is written in sinh and cosh of the tangent norms, not in ball coordinates, so that there is no
`1 - ‖x‖²` to cancel near the boundary.
"""

import math
import sys
from typing import Any

import numpy as np
import torch
from torch import Tensor, addcmul
from torch.backends.cpu import get_cpu_capability

from kgzoo import Vector, inner_products

# Longer tangent vectors are cut back to the radius 1 - 1e-5, as geoopt cuts them in float64.
_MAX_NORM = math.atanh(1 - 1e-5)
# There NumPy's arccosh takes one core as long as torch's logarithm and root take four.
_NUMPY_IS_VECTORISED = sys.platform == "linux" and get_cpu_capability() == "AVX512"
_NUMPYS_WORTH_IN_THREADS = 4


def squared_distance(x: Vector, y: Vector, r: Tensor, curvature: float | Tensor) -> Tensor:
    """`dist(exp0(x), exp0(y) ⊕ exp0(r))²` on the Poincaré ball.

    x or y varies wherever r does, and a tensor of curvatures has the shape of r's ids.
    """
    products = inner_products((x, x), (y, y), (r, r), (x, y), (x, r), (y, r))
    if not isinstance(curvature, Tensor) and curvature == 1:
        return _on_unit_ball(*products)
    return _on_unit_ball(*(curvature * product for product in products)) / curvature


def _on_unit_ball(xx: Tensor, yy: Tensor, rr: Tensor, xy: Tensor, xr: Tensor, yr: Tensor) -> Tensor:
    """With X and R for x and r in Klein coordinates, c = cosh‖y‖ and s = sinh‖y‖ / ‖y‖,

    `cosh dist = cosh 2‖x‖ · cosh 2‖r‖ · (2·(c + s·⟨y, R⟩)·(c − s·⟨y, X⟩) − 1 − ⟨X, R⟩)`
    """
    height_x, klein_x = _hyperboloid(xx)
    height_r, klein_r = _hyperboloid(rr)
    c, s = _TwiceCoshSinhc.apply(yy)
    heights = height_x * height_r
    offset = addcmul(heights, heights, xr * (klein_x * klein_r)).neg()
    first = torch.mul(yr, klein_r, out=_spare(yr))
    first = addcmul(c, s, first, out=_spare(first))
    cosh = torch.mul(xy, klein_x, out=_spare(xy))
    cosh = addcmul(c, s, cosh, value=-1, out=_spare(cosh))
    cosh = torch.mul(cosh, first, out=_spare(cosh))
    # `addcmul` with two columns is not vectorised, and takes thrice as long as these two.
    cosh = torch.mul(cosh, heights / 2, out=_spare(cosh))
    cosh = torch.add(cosh, offset, out=_spare(cosh))
    return _squared_arcosh(cosh)


def _squared_arcosh(cosh: Tensor) -> Tensor:
    is_ranking = torch.is_inference_mode_enabled() and cosh.is_cpu
    if is_ranking and _NUMPY_IS_VECTORISED and torch.get_num_threads() <= _NUMPYS_WORTH_IN_THREADS:
        numbers = cosh.clamp_(min=1).numpy()
        np.arccosh(numbers, out=numbers)
        return cosh.square_()
    distance: Tensor = _SquaredArcosh.apply(cosh)
    return distance


def _spare(tensor: Tensor) -> Tensor | None:
    """`tensor` as a place to write, when ranking: that is three times as fast as a new one."""
    return tensor if torch.is_inference_mode_enabled() else None


def _hyperboloid(squared_norm: Tensor) -> tuple[Tensor, Tensor]:
    """For a tangent vector of norm n: its height cosh 2n, and its Klein scale tanh(2n) / n."""
    c, s = _TwiceCoshSinhc.apply(squared_norm)
    height = addcmul(c.new_full((), -1), c, c, value=0.5)
    return height, c * s / (height + height)


# The two functions below are smooth where the square roots inside them are not. Their own
# derivatives keep the gradient right at the origin and for equal points, in half the passes.


class _TwiceCoshSinhc(torch.autograd.Function):
    """From n²: 2·cosh n and 2·sinh n / n."""

    @staticmethod
    def forward(ctx: Any, squared_norm: Tensor) -> tuple[Tensor, Tensor]:
        smallest = torch.finfo(squared_norm.dtype).eps
        norm = torch.clamp(squared_norm, min=smallest, out=_spare(squared_norm)).sqrt_()
        rising = norm.clamp(max=_MAX_NORM).mul_(math.log2(math.e)).exp2_()  # faster than exp
        falling = rising.reciprocal()
        c = rising.add_(falling)
        s = torch.sub(c, falling, alpha=2, out=falling).div_(norm)
        ctx.save_for_backward(norm, c, s)
        return c, s

    @staticmethod
    def backward(ctx: Any, by_c: Tensor, by_s: Tensor) -> Tensor:
        norm, c, s = ctx.saved_tensors
        uncut = torch.lt(norm, _MAX_NORM, out=torch.empty_like(norm))
        through_s = (c * uncut).sub_(s).mul_(by_s).div_(norm).div_(norm)
        slope: Tensor = through_s.addcmul_(uncut.mul_(s), by_c).mul_(0.5)
        return slope


class _SquaredArcosh(torch.autograd.Function):
    """`torch.acosh` alone would take longer than all the rest of a score."""

    @staticmethod
    def forward(ctx: Any, cosh: Tensor) -> Tensor:
        cosh = torch.clamp(cosh, min=1 + torch.finfo(cosh.dtype).eps, out=_spare(cosh))
        sinh = addcmul(cosh.new_full((), -1), cosh, cosh).sqrt_()
        distance = cosh.add_(sinh).log_()
        ctx.save_for_backward(distance, sinh)
        return torch.mul(distance, distance, out=_spare(distance))

    @staticmethod
    def backward(ctx: Any, by_output: Tensor) -> Tensor:
        distance, sinh = ctx.saved_tensors
        slope: Tensor = distance / sinh
        return slope.mul_(by_output).mul_(2)
