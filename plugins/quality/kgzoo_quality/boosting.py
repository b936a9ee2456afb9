"""The classifier that all three analyses fit to flaws that they plant themselves."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

from kgzoo_quality.arrays import Floats, Ints, Mask

FOLDS = 3
_SURE = 20.0


class Classifier:
    """Cross-fitted gradient boosting: each fold has trees that saw none of its rows."""

    def __init__(
        self,
        features: pd.DataFrame,
        labels: Mask,
        folds: Ints,
        weights: Floats | None = None,
        **settings: Any,
    ) -> None:
        weights = np.ones(len(labels)) if weights is None else weights
        parts = [(folds != x) & (weights > 0) for x in range(FOLDS)]
        self._models = [_Trees(features[x], labels[x], weights[x], settings) for x in parts]

    def log_odds(self, features: pd.DataFrame, folds: Ints | None = None) -> Floats:
        """Without `folds`, the mean of all the folds' trees."""
        if not len(features):
            return np.zeros(0)
        if folds is None:
            return np.asarray(np.mean([model.log_odds(features) for model in self._models], 0))
        odds = np.empty(len(features))
        for fold, model in enumerate(self._models):
            if (own := folds == fold).any():
                odds[own] = model.log_odds(features[own])
        return odds


def stacked(rounds: Iterable[tuple[Any, ...]]) -> tuple[Any, ...]:
    """The examples of several rounds as one: the features, and each array that comes with them."""
    features, *arrays = zip(*rounds, strict=True)
    return pd.concat(features), *map(np.concatenate, arrays)


class _Trees:
    def __init__(
        self, features: pd.DataFrame, labels: Mask, weights: Floats, settings: dict[str, Any]
    ) -> None:
        self._used, self._model = features.columns[features.notna().any()], None
        self._constant = _SURE if labels.any() else -_SURE
        if labels.any() and not labels.all():
            self._model = HistGradientBoostingClassifier(
                max_iter=120,
                min_samples_leaf=30,
                l2_regularization=10,
                max_features=0.3,
                max_bins=63,
                early_stopping=False,
                random_state=0,
                **settings,
            ).fit(features[self._used], labels, weights)

    def log_odds(self, features: pd.DataFrame) -> Floats:
        if self._model is None:
            return np.full(len(features), self._constant)
        return np.asarray(self._model.decision_function(features[self._used]))
