"""Triple classification: true facts against those that the user has marked as false."""

__lazy_modules__ = ["sklearn.metrics"]

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score
from torch import Tensor

from kgzoo.data.fact_table import RELATION, FactTable
from kgzoo.data.reading import SplitFacts
from kgzoo.evaluation.scoring import score_each
from kgzoo.inference.calibration import altered_facts
from kgzoo.inference.plausibility import plausibility
from kgzoo.model.model import Model

# Raw scores suit false facts that differ from true ones in their tail. Plausibility suits any.
_MEASURES: dict[str, Callable[[Model, FactTable], Tensor]] = {
    "plausibility": plausibility,
    "score": lambda model, facts: score_each(model, facts.to(model.device), "tail"),
}


class _Scored(NamedTuple):
    scores: np.ndarray
    truth: np.ndarray
    relations: np.ndarray

    @classmethod
    def of(cls, model: Model, facts: SplitFacts, measure: str) -> "_Scored":
        both = FactTable.concat(facts)
        scores, truth = _MEASURES[measure](model, both), np.arange(len(both)) < len(facts.true)
        return cls(scores.cpu().numpy(), truth, both.triples[:, RELATION].numpy())

    def thresholds(self, relations: int) -> np.ndarray:
        """A relation without both true and false facts takes the threshold of all together."""
        thresholds = np.full(relations, best_threshold(self.scores, self.truth))
        for relation in np.intersect1d(self.relations[self.truth], self.relations[~self.truth]):
            own = self.relations == relation
            thresholds[relation] = best_threshold(self.scores[own], self.truth[own])
        return thresholds

    def called_true(self, thresholds: np.ndarray) -> np.ndarray:
        return np.asarray(self.scores > thresholds[self.relations])

    def accuracy(self, thresholds: np.ndarray) -> float:
        return float((self.called_true(thresholds) == self.truth).mean())


def classify(
    model: Model, facts: SplitFacts, valid: SplitFacts | None, known: FactTable
) -> dict[str, Any]:
    """A fact is called true if its measure is above its relation's threshold.

    Both are chosen on the `valid` facts. If none of those is false, altered ones stand in.
    """
    measure, basis, thresholds = "plausibility", None, {}
    if valid:
        basis = "valid" if len(valid.false) else "valid, against altered facts"
        false = valid.false or altered_facts(valid.true, known, model.sizes.entities, 1)
        tried = {x: _Scored.of(model, SplitFacts(valid.true, false), x) for x in _MEASURES}
        thresholds = {x: own.thresholds(model.sizes.relations) for x, own in tried.items()}
        measure = max(tried, key=lambda x: tried[x].accuracy(thresholds[x]))
    scored, figures = _Scored.of(model, facts, measure), {}
    if valid:
        figures["accuracy"] = scored.accuracy(thresholds[measure])
        figures["f1"] = float(f1_score(scored.truth, scored.called_true(thresholds[measure])))
    figures["roc_auc"] = float(roc_auc_score(scored.truth, scored.scores))
    counts = {"true": len(facts.true), "false": len(facts.false)}
    return {**figures, **counts, "measure": measure, "thresholds": basis}


def best_threshold(scores: np.ndarray, truth: np.ndarray) -> float:
    """The one with the highest accuracy, halfway between two scores."""
    values, places = np.unique_inverse(scores.astype(np.float64))
    # Raising the threshold past a value gains its false facts and loses its true ones.
    gains = np.concatenate([[0], np.bincount(places, np.where(truth, -1, 1)).cumsum()])
    cuts = np.concatenate([[-np.inf], (values[1:] + values[:-1]) / 2, [np.inf]])
    best = (gains == gains.max()).nonzero()[0]
    return float(cuts[best[len(best) // 2]])
