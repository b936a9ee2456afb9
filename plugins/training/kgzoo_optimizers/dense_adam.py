"""PyTorch's fused Adam, on whole parameters."""

__lazy_modules__ = ["kgzoo"]

from torch import Tensor

from kgzoo import Optimizer, adam_state, adam_step, geoopt
from kgzoo_optimizers import DenseAdamOptions


class DenseAdam(Optimizer):
    """Untouched rows drift on their momentum, so a step costs as much as the tables are large."""

    moves_all_rows = True

    def __init__(
        self, options: DenseAdamOptions, weight: Tensor, manifold: geoopt.Manifold | None
    ) -> None:
        super().__init__(options, weight, manifold)
        self.momentum, self.squares, self.steps = adam_state(weight)

    def step(self, rows: Tensor, gradient: Tensor) -> None:
        state, options = (self.momentum, self.squares, self.steps), self.options
        adam_step(self.weight, gradient, state, options.learning_rate, options.weight_decay)
