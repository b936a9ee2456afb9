"""The training loop of the small networks in this plugin."""

from collections.abc import Callable, Iterable, Mapping

import torch
from torch import Tensor, nn

from kgzoo import adam_state, adam_step

_DECAY = 0.01


@torch.enable_grad()
def minimise[Batch](
    network: nn.Module,
    loss: Callable[[Batch], Tensor],
    batches: Iterable[Batch],
    steps: int,
    rate: float,
    warm_up: int = 1,
    decays: Mapping[str, float] = {},
) -> None:
    """AdamW, with a rate that falls to 0. `decays` has some weights' own decay, by name."""
    names, weights = zip(*network.named_parameters(), strict=True)
    states = list(map(adam_state, weights))
    for done, batch in enumerate(batches):
        gradients = torch.autograd.grad(loss(batch), weights, materialize_grads=True)
        now = rate * min((done + 1) / warm_up, 1 - done / steps)
        for name, weight, gradient, state in zip(names, weights, gradients, states, strict=True):
            decay = decays.get(name, _DECAY)
            adam_step(weight.detach(), gradient, state, now, decay, decoupled=True)


def take_saved_sizes(module: nn.Module, state: dict[str, Tensor], prefix: str, *_: object) -> None:
    """A hook that lets a module load buffers of any size."""
    for name, own in module.named_buffers(recurse=False):
        if prefix + name in state:
            setattr(module, name, own.new_empty(state[prefix + name].shape))
