"""Adagrad on touched rows."""

__lazy_modules__ = ["kgzoo"]

import torch
from torch import Tensor
from torch.optim.adagrad import adagrad

from kgzoo import Optimizer, geoopt, has_fixed_shapes
from kgzoo_optimizers import AdagradOptions

_EPSILON = 1e-10


class Adagrad(Optimizer):
    rests_at_zero = traceable = True
    sweep_ratio = 3  # picking a row out and putting it back costs more than the fused step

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
        if len(rows) == len(self.weight):
            self._move(self.weight, self.squares, gradient)
            return
        moved, squares = self.weight.index_select(0, rows), self.squares.index_select(0, rows)
        self._move(moved, squares, gradient)
        self.weight.index_copy_(0, rows, moved)
        self.squares.index_copy_(0, rows, squares)

    def _move(self, weight: Tensor, squares: Tensor, gradient: Tensor) -> None:
        if has_fixed_shapes(gradient):  # torch's own step reads a count back, or cannot be fused
            squares.addcmul_(gradient, gradient)
            weight.addcdiv_(gradient, squares.sqrt().add_(_EPSILON), value=-self._rate)
            return
        adagrad(
            [weight],
            [gradient.contiguous()],
            [squares],
            [torch.zeros((), device="cpu")],  # the count of steps, which only a decay needs
            fused=True,
            foreach=False,
            lr=self._rate,
            weight_decay=0,
            lr_decay=0,
            eps=_EPSILON,
            maximize=False,
        )
