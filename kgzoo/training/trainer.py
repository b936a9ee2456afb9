"""The training loop."""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from tqdm import tqdm

from kgzoo.data.dataset import Dataset
from kgzoo.data.fact_table import HEAD, TAIL
from kgzoo.errors import KgzooError
from kgzoo.model.model import Model
from kgzoo.registry.settings import Settings
from kgzoo.training.budget import Budget
from kgzoo.training.compiled import CompiledDifferentiator
from kgzoo.training.curriculum import Batch, Curriculum, Task
from kgzoo.training.gradients import Differentiator, Lesson
from kgzoo.training.interfaces import DomainRegularizer, Sampler
from kgzoo.training.selection import RunningMean, Validator
from kgzoo.training.updates import Updater

log = logging.getLogger(__name__)

_SNAPSHOTS_PER_EPOCH = 16
_STEPS_THAT_REPAY_COMPILING = 12_000


@dataclass(frozen=True)
class History:
    epochs: list[dict[str, float]]
    """For each epoch: its number, mean loss, seconds and, if it was validated, `valid_mrr`."""
    kept_epoch: int


class Trainer:
    def __init__(self, model: Model, dataset: Dataset, settings: Settings, budget: Budget) -> None:
        options, train = settings.train, dataset.splits["train"].to(model.device)
        self.model, self.budget = model, budget
        self.curriculum = Curriculum(model, train, options, budget.batch_size)
        self.sampler: Sampler = settings.create("sampler", train)
        self.eager = Differentiator(model, settings.create("loss", train))
        repays = budget.epochs * self.curriculum.steps >= _STEPS_THAT_REPAY_COMPILING
        compiles = options.compile == "always" or (options.compile == "auto" and repays)
        self.compiled = CompiledDifferentiator(self.eager) if compiles else None
        self.updater = Updater(model.scorer, settings)
        self.mean = RunningMean(model, options.average)
        self.validator = Validator(dataset, options.patience) if "valid" in dataset.splits else None
        self.regularizer: DomainRegularizer | None = None
        if "regularizer" in settings.values:
            self.regularizer = settings.create("regularizer", model.scorer.entities, dataset)

    def fit(self, progress: bool) -> History:
        """Trains the model and leaves it with the weights that validated best."""
        epochs: list[dict[str, float]] = []
        total = self.budget.epochs * self.curriculum.steps
        with tqdm(
            total=total,
            desc="Training",
            unit="step",
            leave=False,
            disable=None if progress else True,
        ) as bar:
            for epoch in range(1, self.budget.epochs + 1):
                start = time.perf_counter()
                loss = self._epoch(bar.update)
                if not math.isfinite(loss):
                    raise KgzooError(
                        f"training diverged in epoch {epoch}; try a lower --learning-rate"
                    )
                epochs.append(
                    {"epoch": epoch, "loss": loss, "seconds": time.perf_counter() - start}
                )
                if epoch % self.budget.validate_every == 0 or epoch == self.budget.epochs:
                    if self.validator:
                        epochs[-1]["valid_mrr"] = self.validator.validate(self.mean.model, epoch)
                    with bar.external_write_mode():
                        self._report(epochs)
                if self.validator and self.validator.exhausted and epoch < self.budget.epochs:
                    log.info("Stopped early: validation no longer improves.")
                    break
        last = len(epochs), self.mean.model.scorer.state_dict()
        kept_epoch, weights = (self.validator and self.validator.best) or last
        self.model.scorer.load_state_dict(weights)
        return History(epochs, kept_epoch)

    def _epoch(self, advance: Callable[[], object]) -> float:
        self.model.scorer.train()
        total = torch.zeros((), device=self.model.device)
        interval = max(1, self.curriculum.steps // _SNAPSHOTS_PER_EPOCH)
        for step, batch in enumerate(self.curriculum.epoch(), 1):
            total += self.step(batch)
            if (self.curriculum.steps - step) % interval == 0:
                self.mean.add_snapshot()
            advance()
        self.model.scorer.eval()
        if self.regularizer:
            with torch.no_grad():
                self.regularizer.end_epoch()
        return float(total) / self.curriculum.steps

    def step(self, batch: Batch) -> Tensor | float:
        lessons = [self._lesson(task, len(batch.triples)) for task in batch.tasks]
        gradients = []
        if lessons:
            gradients += (
                self.compiled.of_lessons(lessons)
                if self.compiled
                else [self.eager.of_lessons(lessons)]
            )
        if self.regularizer:
            ids = batch.triples[:, [HEAD, TAIL]].flatten()
            gradients.append(self.eager.of(partial(self.regularizer.penalty, ids)))
        self.updater.apply(gradients)
        return sum(loss for loss, _ in gradients)

    def _lesson(self, task: Task, batch_size: int) -> Lesson:
        weight = task.frequency.new_full((len(task.queries),), task.weight / batch_size)
        return Lesson(task.queries, self.sampler.sample(task.queries, task.frequency), weight)

    def _report(self, epochs: list[dict[str, float]]) -> None:
        last, planned = epochs[-1], self.budget.epochs
        left = sum(each["seconds"] for each in epochs) / len(epochs) * (planned - len(epochs))
        valid = f", validation MRR {last['valid_mrr']:.3f}" if "valid_mrr" in last else ""
        log.info(
            "Epoch %d/%d: loss %.4f%s, %s left",
            len(epochs),
            planned,
            last["loss"],
            valid,
            tqdm.format_interval(left),
        )
