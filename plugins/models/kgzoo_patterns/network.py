"""A small network that corrects the scorer's odds. Untrained, it leaves them as they are."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from kgzoo_patterns.features import FEATURES, LOWEST_LOG

_HIDDEN = 64
_EPOCHS, _BATCH_SIZE, _RATE = 5, 128, 5e-3
# A relation's own weights rest on few questions, so they are held closer to 0 than the shared ones.
_OWN_DECAY, _SHARED_DECAY = 1.0, 0.01
# Without it, hopeless candidates get denormal gradients, which make a step three times as slow.
_SMOOTHING = 1e-3
_ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8}
_ADAM |= {"fused": True, "amsgrad": False, "maximize": False}


class Cases(NamedTuple):
    features: Tensor  # [B, K, FEATURES]
    logs: Tensor  # [B, K + 1]: the scorer's log-probabilities, the last for all the others together
    task: Tensor  # [B]: the relation and the slot


class RerankingNetwork(nn.Module):
    def __init__(self, tasks: int) -> None:
        super().__init__()
        self.first, self.context = nn.Linear(FEATURES, _HIDDEN), nn.Linear(_HIDDEN, _HIDDEN // 2)
        self.second, self.last = nn.Linear(_HIDDEN, _HIDDEN // 2), nn.Linear(_HIDDEN // 2, 1)
        self.others = nn.Linear(_HIDDEN, 1)
        self.slopes = nn.Parameter(torch.zeros(FEATURES))
        self.own = nn.Parameter(torch.zeros(tasks, _HIDDEN + FEATURES))
        for weight in *self.last.parameters(), *self.others.parameters():
            nn.init.zeros_(weight)

    def forward(self, cases: Cases) -> Tensor:
        """`[B, K + 1]`: corrections to `cases.logs`."""
        features = cases.features.to(self.slopes)
        shift, slopes = self.own.index_select(0, cases.task).split([_HIDDEN, FEATURES], 1)
        hidden = (self.first(features) + shift[:, None]).relu_()
        summary = hidden.mean(1)
        bent = self.last((self.second(hidden) + self.context(summary)[:, None]).relu_())
        listed = torch.baddbmm(bent, features, (slopes + self.slopes)[..., None])
        return torch.cat([listed[..., 0], self.others(summary)], 1)

    @torch.enable_grad()
    def fit(self, cases: Cases, answers: Tensor) -> None:
        weights = list(self.parameters())
        optimizers = [_AdamW(x, _OWN_DECAY if x is self.own else _SHARED_DECAY) for x in weights]
        orders = (torch.randperm(len(answers), device=answers.device) for _ in range(_EPOCHS))
        steps = [rows for order in orders for rows in order.split(_BATCH_SIZE)]
        for done, rows in enumerate(steps):
            batch = Cases(*(each[rows] for each in cases))
            logits = batch.logs.clamp(min=LOWEST_LOG) + self(batch)
            loss = nn.functional.cross_entropy(logits, answers[rows], label_smoothing=_SMOOTHING)
            gradients = torch.autograd.grad(loss, weights)
            for optimizer, gradient in zip(optimizers, gradients, strict=True):
                optimizer.step(gradient.contiguous(), _RATE * (1 - done / len(steps)))


class _AdamW:
    """torch's own class would import its compiler, which takes seconds."""

    def __init__(self, weight: Tensor, decay: float) -> None:
        self._weight, self._decay = weight.detach(), decay
        self._moments = [torch.zeros_like(weight)], [torch.zeros_like(weight)]
        self._steps = weight.new_zeros((), dtype=torch.float32)

    def step(self, gradient: Tensor, rate: float) -> None:
        state: Any = *self._moments, [], [self._steps]
        adamw([self._weight], [gradient], *state, lr=rate, weight_decay=self._decay, **_ADAM)
