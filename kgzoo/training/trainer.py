"""The training loop."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from kgzoo.data.dataset import Dataset
from kgzoo.errors import Diverged
from kgzoo.model.interfaces import Scorer
from kgzoo.model.model import Model
from kgzoo.ops.device import random_states, set_random_states
from kgzoo.registry.settings import Settings
from kgzoo.training.batches import BatchSampler, TrainingBatch
from kgzoo.training.compiled import CompiledStep
from kgzoo.training.early_stopping import EarlyStopper, WeightAverager
from kgzoo.training.gradients import learned_parameters
from kgzoo.training.interfaces import DomainRegularizer
from kgzoo.training.schedule import Schedule
from kgzoo.training.state import Stateful
from kgzoo.training.step import TrainingStep

log = logging.getLogger(__name__)

_SNAPSHOTS_PER_EPOCH = 16
_STEPS_THAT_REPAY_COMPILING = 12_000


@dataclass(frozen=True)
class History:
    epochs: list[dict[str, float]]
    """For each epoch: its number, mean loss and seconds, and any validator's or regularizer's
    figures."""
    kept_epoch: int
    fitted_on: str | None = None
    """The split that a reranker was fitted on."""


@dataclass
class EpochProgress:
    steps: int = 0
    seconds: float = 0.0
    loss: Tensor | float = 0.0
    """The sum over those steps."""
    random: dict[str, Tensor] | None = None
    """The generators' states at the epoch's start, from which its batches can be made again."""


class Trainer:
    def __init__(
        self, model: Model, dataset: Dataset, settings: Settings, schedule: Schedule
    ) -> None:
        options = settings.train
        self.model, self.validate_every = model, schedule.validate_every
        self.epochs = schedule.epochs if learned_parameters(model.scorer) else 0
        self.warm_epochs = int(options.warm_start * self.epochs)
        # A scorer that reads the graph must not be shown the facts that it is to predict.
        purpose = "graph scorers" if model.scorer.reads_graph else None
        sampler = settings.hook("batches", purpose) or BatchSampler
        self.batch_sampler: BatchSampler = sampler(model, options, schedule.batch_size)
        self.step = TrainingStep(model, dataset, settings)
        self.compiled = CompiledStep(self.step) if self._is_worth_compiling(settings) else None
        self.mean = WeightAverager(model, options.average)
        self.validator = EarlyStopper(model.task, options) if "valid" in dataset.splits else None
        self.regularizer: DomainRegularizer | None = None
        if settings.uses("regularizer"):
            self.regularizer = settings.create("regularizer", model.scorer.entities, dataset)
        self.records: list[dict[str, float]] = []
        self.progress = EpochProgress()

    def _is_worth_compiling(self, settings: Settings) -> bool:
        """On a CPU, shared negatives make a step mostly arithmetic, which compiling leaves."""
        mode, steps = settings.train.compile, self.epochs * self.batch_sampler.steps
        if mode == "never" or not self.step.traceable or settings.uses("regularizer"):
            return False
        is_bound_by_calls = self.model.device.type != "cpu" or self.step.sampler.is_per_query
        return mode == "always" or (is_bound_by_calls and steps >= _STEPS_THAT_REPAY_COMPILING)

    @property
    def is_done(self) -> bool:
        return len(self.records) >= self.epochs or bool(self.validator and self.validator.exhausted)

    def fit(
        self,
        progress: bool,
        between_epochs: Callable[[], None] | None = None,
        between_steps: Callable[[], None] | None = None,
    ) -> History:
        """Trains the model and leaves it with the weights that validated best.

        `between_epochs` is also called before the first epoch and after the last.
        """
        with tqdm(
            total=self.epochs * self.batch_sampler.steps,
            initial=len(self.records) * self.batch_sampler.steps + self.progress.steps,
            desc="Training",
            unit="step",
            leave=False,
            disable=None if progress else True,
        ) as bar:
            while True:
                if between_epochs:
                    between_epochs()
                if self.is_done:
                    break
                self._advance(bar, between_steps)
        if len(self.records) < self.epochs:
            log.info("Stopped early: validation no longer improves.")
        history, weights = self.kept()
        self.model.load(weights)
        return history

    def kept(self) -> tuple[History, Mapping[str, Tensor]]:
        """The training so far, and the weights that it would end with now."""
        last = len(self.records), self.mean.model.scorer.state_dict()
        epoch, weights = (self.validator and self.validator.best) or last
        return History(self.records, epoch), weights

    def state_dict(self) -> dict[str, Any]:
        """All that the next step depends on."""
        parts = {name: part.state_dict() for name, part in self._parts().items()}
        random, progress = random_states(self.model.device), vars(self.progress)
        return {"records": self.records, "random": random, "progress": progress, **parts}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Empties `state` as it goes, so that no large table is in memory twice for long."""
        self.records, self.progress = state["records"], EpochProgress(**state.get("progress", {}))
        set_random_states(state["random"], self.model.device)
        for name, part in self._parts().items():
            # With more epochs than before, a training may have become worth compiling.
            if name in state or name != "compiled":
                part.load_state_dict(state.pop(name))

    def require_finite(self) -> float:
        """Returns the epoch's summed loss. A step's update shows only in the weights."""
        sums = [weight.detach().sum() for weight in self.model.scorer.parameters()]
        total = 0 * torch.stack(sums).sum() + self.progress.loss
        if not math.isfinite(loss := float(self.model.group.sum(total))):
            raise Diverged
        return loss / self.model.group.size

    def _parts(self) -> dict[str, Stateful | Scorer]:
        parts = {
            "weights": self.model.scorer,
            "mean": self.mean,
            "validator": self.validator,
            "regularizer": self.regularizer,
            "compiled": self.compiled,
            **self.step.components,
        }
        return {name: part for name, part in parts.items() if part is not None}

    def _advance(self, bar: "tqdm[Any]", between_steps: Callable[[], None] | None) -> None:
        epoch = len(self.records) + 1
        is_reported = epoch % self.validate_every == 0 or epoch == self.epochs

        def after_step() -> None:
            bar.update()
            if between_steps and self.progress.steps < self.batch_sampler.steps:
                between_steps()

        try:
            record = self._epoch(epoch, after_step)
            if is_reported and self.validator and epoch > self.warm_epochs:
                record |= self.validator.validate(self.mean.model, epoch)
        except Diverged:
            advice = "try a lower --learning-rate"
            raise Diverged(f"training diverged in epoch {epoch}; {advice}") from None
        self.records.append(record)
        if is_reported:
            with bar.external_write_mode():
                self._report(self.records)

    def _epoch(self, epoch: int, after_step: Callable[[], object]) -> dict[str, float]:
        progress, steps, compiled = self.progress, self.batch_sampler.steps, self.compiled
        start = time.perf_counter() - progress.seconds
        regularizer = self.regularizer if epoch > self.warm_epochs else None
        self.model.scorer.train()
        for batch in self._batches_left():
            loss = compiled(batch) if compiled else self.step(batch, regularizer)
            progress.steps, progress.loss = progress.steps + 1, progress.loss + loss
            if (steps - progress.steps) % max(1, steps // _SNAPSHOTS_PER_EPOCH) == 0:
                self.mean.add_snapshot()
            progress.seconds = time.perf_counter() - start
            after_step()
        self.model.scorer.eval()
        mean, self.progress = self.require_finite() / steps, EpochProgress()
        with torch.no_grad():
            figures = regularizer.end_epoch() if regularizer else None
        seconds = time.perf_counter() - start
        return {"epoch": epoch, "loss": mean, "seconds": seconds, **(figures or {})}

    def _batches_left(self) -> Iterator[TrainingBatch]:
        device, progress = self.model.device, self.progress
        now = random_states(device)
        progress.random = progress.random or now
        set_random_states(progress.random, device)
        batches = iter(self.batch_sampler.epoch(self.compiled.sizes if self.compiled else None))
        if progress.steps:
            next(islice(batches, progress.steps - 1, None))
            set_random_states(now, device)
        return batches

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
