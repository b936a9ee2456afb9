"""A small network that corrects the scorer's odds. Untrained, it leaves them as they are."""

from functools import partial
from operator import call
from typing import NamedTuple

import torch
from torch import Tensor, nn

from kgzoo import in_threads
from kgzoo_patterns.features import LOWEST_LOG
from kgzoo_patterns.learning import minimise, take_saved_sizes
from kgzoo_patterns.places import find

_HIDDEN, _FOLDS = 64, 3
_EPOCHS, _BATCH_SIZES, _RATE = (5, 10), (16, 128), 5e-3
_STEPS_PER_EPOCH, _FEWEST_STEPS = 80, 150
# A relation's own weights rest on few questions, so they are held closer to 0 than the shared ones.
_OWN_DECAY = 1.0
# Without it, hopeless candidates get denormal gradients, which make a step three times as slow.
_SMOOTHING = 1e-3


class Cases(NamedTuple):
    features: Tensor  # [B, K, features]
    logs: Tensor  # [B, K + 1]: the scorer's log-probabilities, the last for all the others together
    task: Tensor  # [B]: the relation and the slot
    question: Tensor  # [B]: a hash of all that is given

    def select(self, rows: Tensor) -> "Cases":
        return Cases(*(each.index_select(0, rows) for each in self))


class RerankingNetwork(nn.Module):
    def __init__(self, tasks: int, features: int) -> None:
        super().__init__()
        self.first, self.context = nn.Linear(features, _HIDDEN), nn.Linear(_HIDDEN, _HIDDEN // 2)
        self.second, self.last = nn.Linear(_HIDDEN, _HIDDEN // 2), nn.Linear(_HIDDEN // 2, 1)
        self.others = nn.Linear(_HIDDEN, 1)
        self.slopes = nn.Parameter(torch.zeros(features))
        self.own = nn.Parameter(torch.zeros(tasks, _HIDDEN + features))
        for weight in *self.last.parameters(), *self.others.parameters():
            nn.init.zeros_(weight)

    def forward(self, cases: Cases) -> Tensor:
        """`[B, K + 1]`: corrections to `cases.logs`."""
        features = cases.features.to(self.slopes)
        shift, slopes = self.own.index_select(0, cases.task).split([_HIDDEN, len(self.slopes)], 1)
        hidden = (self.first(features) + shift[:, None]).relu_()
        summary = hidden.mean(1)
        bent = self.last((self.second(hidden) + self.context(summary)[:, None]).relu_())
        listed = torch.baddbmm(bent, features, (slopes + self.slopes)[..., None])
        return torch.cat([listed[..., 0], self.others(summary)], 1)

    def fit(self, cases: Cases, answers: Tensor, batches: list[Tensor] | None = None) -> None:
        """On all cases, or on these `batches` of their rows."""
        batches = batches or _batches(torch.arange(len(answers), device=answers.device))

        def loss(batch: Tensor) -> Tensor:
            own = cases.select(batch)
            logits = own.logs.clamp(min=LOWEST_LOG) + self(own)
            return nn.functional.cross_entropy(logits, answers[batch], label_smoothing=_SMOOTHING)

        minimise(self, loss, batches, len(batches), _RATE, decays={"own": _OWN_DECAY})


class CrossFitted(nn.Module):
    """Several networks, each fitted without one fold of the questions.

    A question that was fitted on is answered by the one network that never saw it, so validation
    facts can serve for fitting and still be measured fairly. Any other gets the mean of all.
    """

    fitted: Tensor

    def __init__(self, tasks: int) -> None:
        super().__init__()
        self._tasks, self.folds = tasks, nn.ModuleList()
        self.register_buffer("fitted", torch.zeros(0, dtype=torch.long))
        self.register_load_state_dict_pre_hook(_take_saved_folds)  # type: ignore[no-untyped-call]

    def forward(self, cases: Cases) -> Tensor:
        if not self.folds:
            return torch.zeros_like(cases.logs)
        is_new = find(self.fitted, cases.question) == len(self.fitted)
        shares = nn.functional.one_hot(_fold(cases), _FOLDS).masked_fill(is_new[:, None], 1)
        changes = torch.stack([network(cases) for network in self.folds], 2)
        return (changes * shares[:, None]).sum(2) / shares.sum(1, keepdim=True)

    def fit(self, cases: Cases, answers: Tensor) -> None:
        self.fitted = cases.question.unique()
        # The batches are drawn first, so that threads cannot change their order.
        jobs = [
            partial(network.fit, cases, answers, _batches(rows))
            for fold, network in enumerate(self.add_folds(cases.features.shape[2]))
            if len(rows := (_fold(cases) != fold).nonzero()[:, 0])
        ]
        in_threads(call, jobs, answers.device)

    def add_folds(self, features: int) -> list[RerankingNetwork]:
        """The number of features depends on what the graph has, such as text or numbers."""
        with self.fitted.device:
            networks = [RerankingNetwork(self._tasks, features) for _ in range(_FOLDS)]
        self.folds = nn.ModuleList(networks)
        return networks


def _take_saved_folds(own: CrossFitted, state: dict[str, Tensor], prefix: str, *_: object) -> None:
    take_saved_sizes(own, state, prefix)
    if (slopes := state.get(f"{prefix}folds.0.slopes")) is not None:
        own.add_folds(len(slopes))


def _batches(rows: Tensor) -> list[Tensor]:
    size = min(max(len(rows) // _STEPS_PER_EPOCH, _BATCH_SIZES[0]), _BATCH_SIZES[1])
    epochs = min(max(_FEWEST_STEPS * size // len(rows), _EPOCHS[0]), _EPOCHS[1])
    orders = (rows[torch.randperm(len(rows), device=rows.device)] for _ in range(epochs))
    return [batch for order in orders for batch in order.split(size)]


def _fold(cases: Cases) -> Tensor:
    return (cases.question >> 8) % _FOLDS
