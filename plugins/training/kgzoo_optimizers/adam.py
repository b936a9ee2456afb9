"""Riemannian Adam on touched rows."""

__lazy_modules__ = ["kgzoo"]

import torch
from torch import Tensor

from kgzoo import Optimizer, geoopt
from kgzoo_optimizers import AdamOptions

_BETAS = 0.9, 0.999
_EPSILON = 1e-8


class RiemannianAdam(Optimizer):
    """Each row keeps its own count of steps, so a rarely touched row starts as gently as any."""

    def __init__(
        self, options: AdamOptions, weight: Tensor, manifold: geoopt.Manifold | None
    ) -> None:
        super().__init__(options, weight, manifold)
        # In float32, geoopt's maps have no gradient near the origin and lose digits far from it.
        self.momentum = torch.zeros_like(weight, dtype=None if manifold is None else torch.float64)
        self.squares = torch.zeros_like(self.momentum)
        self.steps = self.momentum.new_zeros(len(weight), 1)

    def step(self, rows: Tensor, gradient: Tensor) -> None:
        tables = self.weight, self.momentum, self.squares, self.steps
        gradient = gradient.to(self.momentum.dtype)
        points, momentum, squares, steps = (x.index_select(0, rows).to(gradient) for x in tables)
        space = geoopt.Euclidean() if self.manifold is None else self.manifold
        if self.manifold is not None:
            points = space.expmap0(points)
            _, pull_back = torch.autograd.functional.vjp(space.logmap0, points, gradient)
            gradient = space.egrad2rgrad(points, pull_back)
        steps += 1
        momentum.lerp_(gradient, 1 - _BETAS[0])
        squares.lerp_(space.component_inner(points, gradient), 1 - _BETAS[1])
        spread = (squares / (1 - _BETAS[1] ** steps)).sqrt_().add_(_EPSILON)
        rate = -self.options.learning_rate / (1 - _BETAS[0] ** steps)
        move = torch.div(momentum, spread, out=spread).mul_(rate)
        points, momentum = space.retr_transp(points, move, momentum)
        moved = points if self.manifold is None else space.logmap0(points)
        for table, values in zip(tables, (moved, momentum, squares, steps), strict=True):
            table.index_copy_(0, rows, values.to(table.dtype))
