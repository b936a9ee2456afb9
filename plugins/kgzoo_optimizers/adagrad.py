"""Adagrad on touched rows."""

import geoopt
import torch
from torch import Tensor

from kgzoo import Optimizer
from kgzoo_optimizers import AdagradOptions

_EPSILON = 1e-10


class Adagrad(Optimizer):
    rests_at_zero = True

    def __init__(
        self, options: AdagradOptions, weight: Tensor, manifold: geoopt.Manifold | None
    ) -> None:
        super().__init__(options, weight, manifold)
        self.squares = torch.zeros_like(weight)

    @property
    def _rate(self) -> float:
        """A first step moves each number by the rate, and so a row by that times √width."""
        width = self.weight.shape[1]
        share = min(1, (self.options.full_rate_width or width) / width)
        return float(self.options.learning_rate * share**0.5)

    def step(self, rows: Tensor, gradient: Tensor) -> None:
        squares = self.squares.index_select(0, rows).addcmul_(gradient, gradient)
        self.squares.index_copy_(0, rows, squares)
        moved = self.weight.index_select(0, rows)
        moved.addcdiv_(gradient, squares.sqrt_().add_(_EPSILON), value=-self._rate)
        self.weight.index_copy_(0, rows, moved)
