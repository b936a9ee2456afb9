"""A small network that corrects the scorer's odds. Untrained, it leaves them as they are."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from kgzoo import adam_state, adam_step
from kgzoo_patterns.features import FEATURES, LOWEST_LOG

_HIDDEN = 64
_EPOCHS, _BATCH_SIZE, _RATE = 5, 128, 5e-3
# A relation's own weights rest on few questions, so they are held closer to 0 than the shared ones.
_OWN_DECAY, _SHARED_DECAY = 1.0, 0.01
# Without it, hopeless candidates get denormal gradients, which make a step three times as slow.
_SMOOTHING = 1e-3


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
        states = list(map(adam_state, weights))
        orders = (torch.randperm(len(answers), device=answers.device) for _ in range(_EPOCHS))
        steps = [rows for order in orders for rows in order.split(_BATCH_SIZE)]
        for done, rows in enumerate(steps):
            batch = Cases(*(each[rows] for each in cases))
            logits = batch.logs.clamp(min=LOWEST_LOG) + self(batch)
            loss = nn.functional.cross_entropy(logits, answers[rows], label_smoothing=_SMOOTHING)
            gradients = torch.autograd.grad(loss, weights)
            rate = _RATE * (1 - done / len(steps))
            for weight, gradient, state in zip(weights, gradients, states, strict=True):
                decay = _OWN_DECAY if weight is self.own else _SHARED_DECAY
                adam_step(weight.detach(), gradient, state, rate, decay, decoupled=True)
