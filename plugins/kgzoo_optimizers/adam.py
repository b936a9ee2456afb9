"""Riemannian Adam on touched rows."""

import geoopt
import torch
from torch import Tensor

from kgzoo import Optimizer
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
        self.momentum = torch.zeros_like(weight, dtype=torch.float64)
        self.squares = torch.zeros_like(self.momentum)
        self.steps = self.momentum.new_zeros(len(weight), 1)

    def step(self, rows: Tensor, gradient: Tensor) -> None:
        points, gradient = self.weight[rows].double(), gradient.double()
        space = geoopt.Euclidean() if self.manifold is None else self.manifold
        if self.manifold is not None:
            points = space.expmap0(points)
            _, pull_back = torch.autograd.functional.vjp(space.logmap0, points, gradient)
            gradient = space.egrad2rgrad(points, pull_back)
        steps = self.steps[rows] + 1
        momentum = self.momentum[rows].lerp(gradient, 1 - _BETAS[0])
        squares = self.squares[rows].lerp(space.component_inner(points, gradient), 1 - _BETAS[1])
        spread = (squares / (1 - _BETAS[1] ** steps)).sqrt() + _EPSILON
        move = -self.options.learning_rate * momentum / (1 - _BETAS[0] ** steps) / spread
        points, self.momentum[rows] = space.retr_transp(points, move, momentum)
        moved = points if self.manifold is None else space.logmap0(points)
        self.weight[rows] = moved.to(self.weight.dtype)
        self.squares[rows], self.steps[rows] = squares, steps
