"""Estimates entities' numbers and dates from their vectors and their neighbours' values."""

__lazy_modules__ = ["scipy.sparse", "sklearn.ensemble", "sklearn.neighbors"]

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.neighbors import NearestNeighbors

from kgzoo.data.dataset import Dataset
from kgzoo.errors import KgzooError, unknown
from kgzoo.model.model import Model

Floats = NDArray[np.float64]

FEWEST_VALUES = 30
_FOLDS, _NEAREST, _MOST_ATTRIBUTES = 5, 10, 16


class ValueEstimator:
    """Gradient boosting for the median. A given value is estimated without its own fold."""

    @torch.no_grad()
    def __init__(self, model: Model, dataset: Dataset) -> None:
        labels = dataset.vocabulary.entities
        if not labels.metadata.numbers:
            raise KgzooError("this run has no numbers; train with --numbers FILE")
        table = pd.DataFrame.from_dict(labels.metadata.numbers, orient="index")
        counts = table.count().sort_values(ascending=False, kind="stable")
        self._table = table.reindex(index=labels.names, columns=counts.index)
        vectors = model.scorer.entities(torch.arange(len(labels), device=model.device)).flatten(1)
        self._vectors = (vectors - vectors.mean(0)).cpu().numpy()
        rows, entities = (x.numpy() for x in dataset.splits["train"].entity_mentions())
        mentions = csr_array((np.ones(len(rows)), (entities, rows)), (len(labels), rows.max() + 1))
        self._links = (mentions @ mentions.T).sign()
        self._links.setdiag(0)

    def errors(self) -> pd.DataFrame:
        """For each attribute: the mean absolute error of the estimates, and that of the mean."""
        rows = []
        for attribute, count in self._table.count().items():
            if count >= FEWEST_VALUES:
                given = self._table[attribute].to_numpy()
                errors = np.nanmean(np.abs(self._held_out(str(attribute)) - given), 1)
                rows.append((attribute, count, *errors))
        return pd.DataFrame(rows, columns=["attribute", "values", "error", "error_of_mean"])

    def estimates(self, attribute: str) -> pd.DataFrame:
        """For each entity: any given value, and an estimate that does not depend on it."""
        if attribute not in self._table:
            raise unknown("attribute", attribute, list(map(str, self._table)))
        given = self._table[attribute].to_numpy()
        if (count := np.isfinite(given).sum()) < FEWEST_VALUES:
            raise KgzooError(f"{attribute!r} has {count} values, and {FEWEST_VALUES} are needed")
        estimates, missing = self._held_out(attribute)[0], np.isnan(given)
        if missing.any():
            estimates[missing] = self._estimate(attribute, given, missing)
        return pd.DataFrame({"label": self._table.index, "value": given, "estimate": estimates})

    def _held_out(self, attribute: str) -> Floats:
        """Two rows: the estimates, and the mean of the other folds."""
        given = self._table[attribute].to_numpy()
        found = np.full((2, len(given)), np.nan)
        order = np.random.default_rng(0).permutation(np.flatnonzero(np.isfinite(given)))
        for fold in np.array_split(order, _FOLDS):
            is_hidden = np.isin(np.arange(len(given)), fold)
            seen = np.where(is_hidden, np.nan, given)
            found[0, is_hidden] = self._estimate(attribute, seen, is_hidden)
            found[1, is_hidden] = np.nanmean(seen)
        return found

    def _estimate(self, attribute: str, values: Floats, wanted: NDArray[np.bool_]) -> Floats:
        has = np.isfinite(values)
        others = self._table.drop(columns=attribute).to_numpy()[:, :_MOST_ATTRIBUTES]
        around = self._neighbours_means(np.column_stack([values, others]))
        search = NearestNeighbors(n_neighbors=_NEAREST, metric="cosine").fit(self._vectors[has])
        nearest = np.empty((len(values), _NEAREST), int)
        nearest[has] = search.kneighbors(return_distance=False)  # each without itself
        nearest[wanted] = search.kneighbors(self._vectors[wanted], return_distance=False)
        used = has | wanted
        alike = values[has][nearest[used]]
        features = np.column_stack(
            [others[used], around[used], alike[:, 0], *np.quantile(alike, [0.2, 0.5, 0.8], 1)]
        )
        features = features[:, np.isfinite(features[has[used]]).any(0)]
        boosting = HistGradientBoostingRegressor(
            loss="absolute_error",
            max_iter=60,
            min_samples_leaf=10,
            early_stopping=False,
            random_state=0,
        )
        boosting.fit(features[has[used]], values[has])
        return np.asarray(boosting.predict(features[wanted[used]]))

    def _neighbours_means(self, values: Floats) -> Floats:
        """A neighbour counts for less the more neighbours it has."""
        weights = np.isfinite(values) / np.maximum(self._links.sum(1), 1)[:, None]
        totals = self._links @ weights
        sums = self._links @ (weights * np.nan_to_num(values))
        return np.asarray(sums / np.where(totals > 0, totals, np.nan))
