"""The training loop."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from kgzoo.data.dataset import Dataset
from kgzoo.errors import Diverged
from kgzoo.model.interfaces import Scorer
from kgzoo.model.model import Model
from kgzoo.registry.settings import Settings
from kgzoo.training.batches import BatchSampler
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

    def fit(self, progress: bool, between_epochs: Callable[[], None] | None = None) -> History:
        """Trains the model and leaves it with the weights that validated best.

        `between_epochs` is also called before the first epoch and after the last.
        """
        with tqdm(
            total=self.epochs * self.batch_sampler.steps,
            initial=len(self.records) * self.batch_sampler.steps,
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
                self._advance(bar)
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
        """All that the next epoch depends on."""
        device = self.model.device
        random = {"cpu": torch.get_rng_state()}
        if device.type == "cuda":
            random["cuda"] = torch.cuda.get_rng_state(device)
        parts = {name: part.state_dict() for name, part in self._parts().items()}
        return {"records": self.records, "random": random, **parts}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.records, random = state["records"], state["random"]
        torch.set_rng_state(random["cpu"].cpu())
        if self.model.device.type == "cuda" and "cuda" in random:
            torch.cuda.set_rng_state(random["cuda"].cpu(), self.model.device)
        for name, part in self._parts().items():
            # With more epochs than before, a training may have become worth compiling.
            if name in state or name != "compiled":
                part.load_state_dict(state[name])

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

    def _advance(self, bar: "tqdm[Any]") -> None:
        epoch = len(self.records) + 1
        is_reported = epoch % self.validate_every == 0 or epoch == self.epochs
        try:
            record = self._epoch(epoch, bar.update)
            if is_reported and self.validator and epoch > self.warm_epochs:
                record |= self.validator.validate(self.mean.model, epoch)
        except Diverged:
            advice = "try a lower --learning-rate"
            raise Diverged(f"training diverged in epoch {epoch}; {advice}") from None
        self.records.append(record)
        if is_reported:
            with bar.external_write_mode():
                self._report(self.records)

    def _epoch(self, epoch: int, advance: Callable[[], object]) -> dict[str, float]:
        start, steps = time.perf_counter(), self.batch_sampler.steps
        regularizer = self.regularizer if epoch > self.warm_epochs else None
        self.model.scorer.train()
        total = torch.zeros((), device=self.model.device)
        compiled = self.compiled
        for step, batch in enumerate(
            self.batch_sampler.epoch(compiled.sizes if compiled else None), 1
        ):
            total += compiled(batch) if compiled else self.step(batch, regularizer)
            if (steps - step) % max(1, steps // _SNAPSHOTS_PER_EPOCH) == 0:
                self.mean.add_snapshot()
            advance()
        self.model.scorer.eval()
        # The last step's update shows in no loss, and must not reach a checkpoint if it failed.
        total += 0 * sum(weight.detach().sum() for weight in self.model.scorer.parameters())
        group = self.model.group
        if not math.isfinite(loss := float(group.sum(total)) / (steps * group.size)):
            raise Diverged
        with torch.no_grad():
            figures = regularizer.end_epoch() if regularizer else None
        seconds = time.perf_counter() - start
        return {"epoch": epoch, "loss": loss, "seconds": seconds, **(figures or {})}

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
