"""Trains and measures one trial after another."""

import logging
import shutil
from dataclasses import replace
from functools import partial
from typing import Any

from kgzoo.data.dataset import Dataset
from kgzoo.data.source import ResolvedSource
from kgzoo.errors import Diverged, KgzooError, quietly
from kgzoo.model.task import task_for
from kgzoo.registry.settings import read_options, resolve
from kgzoo.runs.starting import new_start
from kgzoo.runs.train import train, untrained
from kgzoo.training.early_stopping import EarlyStopper
from kgzoo.tuning.proposals import Proposal
from kgzoo.tuning.space import Point, Space
from kgzoo.tuning.trials import IN_PROGRESS, Trial, Tuning

log = logging.getLogger(__name__)

_MOST_MEASURED = 10_000


class _Pruned(Exception):
    pass


class Search:
    def __init__(
        self, data: ResolvedSource, space: Space, seeds: int, device: str, progress: bool
    ) -> None:
        self._space, self._seeds = space, seeds
        start = new_start(data, space.options(space.usual()))
        self._options = start.settings.train
        if "valid" not in start.dataset.splits:
            raise KgzooError("tuning needs validation facts; see --valid-size and --train-on")
        # Read and split once, so that all trials and seeds have the same facts, and none sees test.
        splits = {name: start.dataset.splits[name] for name in ("train", "valid")}
        false = {x: own for x, own in start.dataset.false_facts.items() if x in splits}
        self.dataset: Dataset = replace(
            start.dataset, splits=splits, held_out=(), false_facts=false
        )
        task = task_for(start.settings, self.dataset, splits["valid"].device)
        self._validator = EarlyStopper(task, self._options, _MOST_MEASURED)
        self._train = partial(train, self.dataset, device=device, progress=progress)

    def complete(self, tuning: Tuning, points: list[Point] | None, total: int) -> None:
        trials = tuning.trials
        while (number := sum(trial.state != "running" for trial in trials)) < total:
            proposal = (
                None if points else Proposal(self._space, trials[:number], self._options.seed)
            )
            if number == len(trials):
                trials.append(Trial(proposal.point if proposal else (points or [])[number]))
                tuning.save()
            while trials[number].state == "running":
                self._next_seed(trials[number], proposal, tuning)
            log.info("Trial %d/%d: %s", number + 1, total, self._describe(trials[number]))
        tuning.best = self._best(trials)

    def _next_seed(self, trial: Trial, proposal: Proposal | None, tuning: Tuning) -> None:
        metric, done = self._options.validate_by, len(trial.figures)

        def watch(epochs: list[dict[str, float]]) -> None:
            trial.curve = [each[key] for each in epochs if (key := f"valid_{metric}") in each]
            if proposal and proposal.is_hopeless(trial.curve):
                raise _Pruned

        applied = {"format", "valid_size", "test_size", *(each.name for each, _ in read_options())}
        options = {k: v for k, v in self._space.options(trial.point).items() if k not in applied}
        options["seed"] = self._options.seed + done
        work = tuning.path and tuning.path / IN_PROGRESS
        out = work and work / f"{len(tuning.trials)}-{done}"
        if not done and self._is_refused(options):
            trial.state = "refused"
            tuning.save()
            return
        try:
            with quietly():
                run = self._train(
                    out=out, resume=bool(out), watch=None if done else watch, **options
                )
            trial.figures.append(self._validator.measure(run.model)[metric])
            trial.epochs.append(run.history.kept_epoch)
            trial.state = "done" if len(trial.figures) == self._seeds else "running"
        except _Pruned:
            trial.state = "pruned"
        except Diverged:
            trial.state = "diverged"
        tuning.best = self._best(tuning.trials)
        tuning.save()
        if work:
            shutil.rmtree(work, ignore_errors=True)

    def _is_refused(self, options: dict[str, Any]) -> bool:
        """One unfit combination, such as an odd --dim for ComplEx, should not end a long search."""
        try:
            with quietly():
                untrained(self.dataset, device="cpu", **options)
        except KgzooError as error:
            log.warning("Skipped: %s", error)
            return True
        return False

    def _best(self, trials: list[Trial]) -> dict[str, Any]:
        if not (done := [trial for trial in trials if trial.state == "done"]):
            return {}
        best = max(done, key=lambda trial: trial.mean)
        options = self._space.options(best.point)
        settings = resolve(options, two_domains=self.dataset.domains is not None)
        options = {name: settings.values[name] for name in options}
        # A final fit cannot stop early. With a warm start, other epochs would be another training.
        if not settings.train.warm_start:
            options["epochs"] = max(best.epochs)
        return {"recipe": settings.values["recipe"], **options}

    def _describe(self, trial: Trial) -> str:
        values = ", ".join(f"{name.replace('_', '-')} {x}" for name, x in trial.point.items())
        figure = f"valid {self._options.validate_by} {trial.mean:.4f}"
        return f"{values}: {figure if trial.state == 'done' else trial.state}"
