"""Optuna's next point, and its verdict on a training in progress."""

from collections.abc import Sequence
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState

from kgzoo.tuning.space import Point, Range, Space
from kgzoo.tuning.trials import Trial

_RANDOM_TRIALS, _UNPRUNED_TRIALS, _UNPRUNED_VALIDATIONS = 6, 3, 2
# Sampling draws from these digits only, so that a config is easy to read and is what was measured.
_DIGITS = 3


class Proposal:
    """It depends only on the earlier trials, so an interrupted search takes the same course."""

    def __init__(self, space: Space, earlier: Sequence[Trial], seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        axes = {name: _distribution(axis) for name, axis in space.axes.items()}
        own_seed = (seed + len(earlier)) % 2**32
        study = optuna.create_study(
            direction="maximize",
            sampler=optuna.samplers.TPESampler(seed=own_seed, n_startup_trials=_RANDOM_TRIALS),
            pruner=optuna.pruners.MedianPruner(_UNPRUNED_TRIALS, _UNPRUNED_VALIDATIONS),
        )
        for trial in earlier:
            study.add_trial(
                optuna.trial.create_trial(
                    state=TrialState.PRUNED if trial.state == "pruned" else TrialState.COMPLETE,
                    value=None if trial.state == "pruned" else trial.mean,
                    params=trial.point,
                    distributions={name: axes[name] for name in trial.point},
                    intermediate_values=dict(enumerate(trial.curve)),
                )
            )
        if not earlier:
            study.enqueue_trial(space.usual())
        self._trial, self._reported = study.ask(), 0
        self.point: Point = {}
        for name, axis in space.axes.items():
            if space.applies(name, self.point):
                self.point[name] = self._suggest(name, axis)

    def is_hopeless(self, curve: Sequence[float]) -> bool:
        """Whether validations so far are below those of most finished trials at that stage."""
        for step in range(self._reported, len(curve)):
            self._trial.report(curve[step], step)
        self._reported = len(curve)
        return self._trial.should_prune()

    def _suggest(self, name: str, axis: Range | list[Any]) -> Any:
        if not isinstance(axis, Range):
            return self._trial.suggest_categorical(name, axis)
        if isinstance(axis.low, int):
            return self._trial.suggest_int(name, axis.low, int(axis.high), log=axis.is_logarithmic)
        value = self._trial.suggest_float(name, axis.low, axis.high, log=axis.is_logarithmic)
        return min(max(float(f"{value:.{_DIGITS}g}"), axis.low), axis.high)


def _distribution(axis: Range | list[Any]) -> BaseDistribution:
    if not isinstance(axis, Range):
        return CategoricalDistribution(axis)
    if isinstance(axis.low, int):
        return IntDistribution(axis.low, int(axis.high), log=axis.is_logarithmic)
    return FloatDistribution(axis.low, axis.high, log=axis.is_logarithmic)
