"""Chooses the weights to keep: a running mean, at its best on the validation facts."""

import copy
import math

import torch
from torch import Tensor

from kgzoo.data.dataset import Dataset
from kgzoo.model.model import Model
from kgzoo.ranking.ranker import rank_facts

# Validation ranks at most this many facts, so that it stays a small share of training.
_MOST_VALIDATED = 2000
# So few facts cannot tell MRRs this close apart; then the weights that trained longer are kept.
_NOISE = 0.01


class RunningMean:
    """A mean of snapshots that mostly weighs the last `share` of them, however many there are."""

    def __init__(self, model: Model, share: float) -> None:
        self._source, self._share, self._snapshots = model, share, 0
        self.model = copy.deepcopy(model) if share else model

    def add_snapshot(self) -> None:
        if not self._share:
            return
        rate = 1 / (1 + self._share * self._snapshots)
        self._snapshots += 1
        latest = self._source.scorer.state_dict()
        for name, mean in self.model.scorer.state_dict().items():
            if mean.is_floating_point():
                mean.lerp_(latest[name], rate)
            else:
                mean.copy_(latest[name])


class Validator:
    """Head/tail MRR under the `fact` filter. Test facts are not even part of that filter."""

    def __init__(self, dataset: Dataset, patience: int) -> None:
        valid = dataset.splits["valid"]
        stride = math.ceil(len(valid) / _MOST_VALIDATED)
        self._facts = valid[torch.arange(0, len(valid), stride, device=valid.device)]
        self._known = dataset.facts("train", "valid")
        self._patience, self._misses, self._best_mrr = patience, 0, -math.inf
        self.best: tuple[int, dict[str, Tensor]] | None = None

    def validate(self, model: Model, epoch: int) -> float:
        ranks = rank_facts(model, self._facts, self._known, ("head", "tail"), "fact")
        mrr = float((1 / ranks["rank"]).mean())
        self._misses = 0 if mrr > self._best_mrr else self._misses + 1
        self._best_mrr = max(mrr, self._best_mrr)
        if mrr >= self._best_mrr * (1 - _NOISE):
            self.best = epoch, copy.deepcopy(model.scorer.state_dict())
        return mrr

    @property
    def exhausted(self) -> bool:
        return 0 < self._patience <= self._misses
