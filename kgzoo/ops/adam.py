"""Adam's update. torch's own class would import its compiler, which takes seconds."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adam import adam


def adam_state(weight: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The momentum, the mean squares and the count of steps."""
    return torch.zeros_like(weight), torch.zeros_like(weight), weight.new_zeros(()).float()


def adam_step(
    weight: Tensor,
    gradient: Tensor,
    state: Sequence[Tensor],
    rate: float,
    decay: float,
    decoupled: bool = False,
) -> None:
    """In place, in one fused pass. With a `decoupled` weight decay it is AdamW."""
    momentum, squares, steps = state
    adam(
        [weight],
        [gradient.contiguous()],
        [momentum],
        [squares],
        [],
        [steps],
        fused=True,
        decoupled_weight_decay=decoupled,
        amsgrad=False,
        beta1=0.9,
        beta2=0.999,
        lr=rate,
        weight_decay=decay,
        eps=1e-8,
        maximize=False,
    )
