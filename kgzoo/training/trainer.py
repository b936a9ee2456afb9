"""The training loop."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from tqdm import tqdm

from kgzoo.data.dataset import Dataset
from kgzoo.errors import KgzooError
from kgzoo.model.interfaces import GraphScorer
from kgzoo.model.model import Model
from kgzoo.registry.settings import Settings
from kgzoo.training.budget import Budget
from kgzoo.training.curriculum import Batch, Curriculum
from kgzoo.training.cuts import CutCurriculum
from kgzoo.training.gradients import learned_parameters
from kgzoo.training.interfaces import DomainRegularizer
from kgzoo.training.objective import Objective
from kgzoo.training.selection import RunningMean, Validator
from kgzoo.training.updates import Updater

log = logging.getLogger(__name__)

_SNAPSHOTS_PER_EPOCH = 16


@dataclass(frozen=True)
class History:
    epochs: list[dict[str, float]]
    """For each epoch: its number, mean loss and seconds, and any validator's or regularizer's
    figures."""
    kept_epoch: int


class Trainer:
    def __init__(self, model: Model, dataset: Dataset, settings: Settings, budget: Budget) -> None:
        options = settings.train
        self.model, self.validate_every = model, budget.validate_every
        self.epochs = budget.epochs if learned_parameters(model.scorer) else 0
        self.warm_epochs = int(options.warm_start * self.epochs)
        curriculum = CutCurriculum if isinstance(model.scorer, GraphScorer) else Curriculum
        self.curriculum = curriculum(model, options, budget.batch_size)
        self.objective = Objective(model, settings, self.epochs * self.curriculum.steps)
        self.updater = Updater(model.scorer, settings)
        self.mean = RunningMean(model, options.average)
        self.validator = Validator(dataset, options) if "valid" in dataset.splits else None
        self.regularizer: DomainRegularizer | None = None
        if "regularizer" in settings.values:
            self.regularizer = settings.create("regularizer", model.scorer.entities, dataset)

    def fit(self, progress: bool) -> History:
        """Trains the model and leaves it with the weights that validated best."""
        epochs: list[dict[str, float]] = []
        with tqdm(
            total=self.epochs * self.curriculum.steps,
            desc="Training",
            unit="step",
            leave=False,
            disable=None if progress else True,
        ) as bar:
            for epoch in range(1, self.epochs + 1):
                epochs.append(self._epoch(epoch, bar.update))
                if epoch % self.validate_every == 0 or epoch == self.epochs:
                    if self.validator and epoch > self.warm_epochs:
                        epochs[-1] |= self.validator.validate(self.mean.model, epoch)
                    with bar.external_write_mode():
                        self._report(epochs)
                if self.validator and self.validator.exhausted and epoch < self.epochs:
                    log.info("Stopped early: validation no longer improves.")
                    break
        last = len(epochs), self.mean.model.scorer.state_dict()
        kept_epoch, weights = (self.validator and self.validator.best) or last
        self.model.load(weights)
        return History(epochs, kept_epoch)

    def _epoch(self, epoch: int, advance: Callable[[], object]) -> dict[str, float]:
        start, steps = time.perf_counter(), self.curriculum.steps
        regularizer = self.regularizer if epoch > self.warm_epochs else None
        self.model.scorer.train()
        total = torch.zeros((), device=self.model.device)
        for step, batch in enumerate(self.curriculum.epoch(), 1):
            total += self.step(batch, regularizer)
            if (steps - step) % max(1, steps // _SNAPSHOTS_PER_EPOCH) == 0:
                self.mean.add_snapshot()
            advance()
        self.model.scorer.eval()
        if not math.isfinite(loss := float(total) / steps):
            raise KgzooError(f"training diverged in epoch {epoch}; try a lower --learning-rate")
        with torch.no_grad():
            figures = regularizer.end_epoch() if regularizer else None
        seconds = time.perf_counter() - start
        return {"epoch": epoch, "loss": loss, "seconds": seconds, **(figures or {})}

    def step(self, batch: Batch, regularizer: DomainRegularizer | None = None) -> Tensor | float:
        gradients = self.objective.gradients(batch, regularizer)
        self.updater.apply(gradients)
        return sum(loss for loss, _ in gradients)

    def _report(self, epochs: list[dict[str, float]]) -> None:
        left = sum(each["seconds"] for each in epochs) / len(epochs) * (self.epochs - len(epochs))
        figures = ", ".join(
            f"{name.replace('_', ' ')} {value:.4f}"
            for name, value in epochs[-1].items()
            if name not in ("epoch", "seconds")
        )
        log.info(
            "Epoch %d/%d: %s, %s left",
            len(epochs),
            self.epochs,
            figures,
            tqdm.format_interval(left),
        )
