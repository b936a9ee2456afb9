"""PyTorch's fused Adam, on whole parameters."""

import torch
from torch import Tensor
from torch.optim.adam import adam

from kgzoo import Optimizer, geoopt
from kgzoo_optimizers import DenseAdamOptions


class DenseAdam(Optimizer):
    """Untouched rows drift on their momentum, so a step costs as much as the tables are large."""

    moves_all_rows = True

    def __init__(
        self, options: DenseAdamOptions, weight: Tensor, manifold: geoopt.Manifold | None
    ) -> None:
        super().__init__(options, weight, manifold)
        self.momentum, self.squares = torch.zeros_like(weight), torch.zeros_like(weight)
        self.steps = weight.new_zeros((), dtype=torch.float32)

    def step(self, rows: Tensor, gradient: Tensor) -> None:
        # The `Adam` class would import torch's compiler, which takes seconds.
        adam(
            [self.weight],
            [gradient],
            [self.momentum],
            [self.squares],
            [],
            [self.steps],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.options.learning_rate,
            weight_decay=self.options.weight_decay,
            eps=1e-8,
            maximize=False,
        )
