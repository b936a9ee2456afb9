"""Chooses the weights to keep: a running mean, at its best on the validation facts."""

import copy
import math
from collections.abc import Mapping
from typing import Any

from torch import Tensor

from kgzoo.data.fact_table import FactTable
from kgzoo.evaluation.ranker import rank_facts
from kgzoo.model.model import Model
from kgzoo.model.task import Task
from kgzoo.registry.core_options import TrainOptions
from kgzoo.training.state import Stateful

# Validation ranks at most this many facts, so that it stays a small share of training.
_MOST_VALIDATED = 2000
# So few facts cannot tell figures this close apart; then the weights that trained longer are kept.
_NOISE = 0.01


class WeightAverager(Stateful):
    """A mean of snapshots that mostly weighs the last `share` of them, however many there are."""

    def __init__(self, model: Model, share: float) -> None:
        self._source, self._share, self._snapshots = model, share, 0
        self.model = model.with_copied_weights() if share else model

    def add_snapshot(self) -> None:
        if not self._share:
            return
        rate = 1 / (1 + self._share * self._snapshots)
        self._snapshots += 1
        latest = self._source.scorer.state_dict()
        means = self.model.scorer.state_dict().items()
        # A tensor that two modules share has two names, but must move only once.
        for name, mean in {mean.data_ptr(): (name, mean) for name, mean in means}.values():
            if mean.is_floating_point():
                mean.lerp_(latest[name], rate)
            else:
                mean.copy_(latest[name])

    def state_dict(self) -> dict[str, Any]:
        weights = self.model.scorer.state_dict() if self._share else None
        return {"snapshots": self._snapshots, "weights": weights}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self._snapshots = state["snapshots"]
        if self._share:
            self.model.scorer.load_state_dict(state["weights"])


class EarlyStopper(Stateful):
    """Ranks heads and tails under the `fact` filter. Test facts are no part of that filter."""

    def __init__(self, task: Task, options: TrainOptions, most: int = _MOST_VALIDATED) -> None:
        self._facts = task.validation_facts(task.dataset.splits["valid"]).spread_sample(most)
        self._known = FactTable.concat(
            [task.dataset.splits[name].sharing_an_end(self._facts) for name in ("train", "valid")]
        )
        self._metric, self._patience = options.validate_by, options.patience
        self._misses, self._record = 0, -math.inf
        self.best: tuple[int, dict[str, Tensor]] | None = None

    def measure(self, model: Model) -> dict[str, float]:
        ranks = rank_facts(model, self._facts, self._known, ("head", "tail"), "fact")["rank"]
        return {"mrr": float((1 / ranks).mean()), "hits@10": float((ranks <= 10).mean())}

    def validate(self, model: Model, epoch: int) -> dict[str, float]:
        model.refresh()
        figures = self.measure(model)
        figure = figures[self._metric]
        self._misses = 0 if figure > self._record else self._misses + 1
        self._record = max(figure, self._record)
        if figure >= self._record * (1 - _NOISE):
            self.best = None  # so that the two are never in memory together
            self.best = epoch, copy.deepcopy(model.scorer.state_dict())
        return {f"valid_{name}": value for name, value in figures.items()}

    def state_dict(self) -> dict[str, Any]:
        return {"_misses": self._misses, "_record": self._record, "best": self.best}

    @property
    def exhausted(self) -> bool:
        return 0 < self._patience <= self._misses
