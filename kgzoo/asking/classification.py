"""Triple classification: true facts against those that the user has marked as false."""

__lazy_modules__ = ["sklearn.metrics"]

from typing import Any

import numpy as np
import torch
from sklearn.metrics import f1_score, roc_auc_score

from kgzoo.asking.calibration import altered_facts
from kgzoo.asking.plausibility import plausibility
from kgzoo.data.fact_table import RELATION, FactTable
from kgzoo.data.reading import SplitFacts
from kgzoo.model.model import Model

# A relation with fewer true or fewer false validation facts takes the threshold of all together.
_FEWEST_FACTS = 5


def classify(
    model: Model, facts: SplitFacts, valid: SplitFacts | None, known: FactTable
) -> dict[str, Any]:
    """A fact is called true if its plausibility is above its relation's threshold.

    Thresholds come from the `valid` facts. If none of those is false, altered ones stand in.
    """
    scores, truth, relations = _scored(model, facts)
    figures: dict[str, Any] = {"true": len(facts.true), "false": len(facts.false)}
    figures["roc_auc"] = float(roc_auc_score(truth, scores))
    if valid is None:
        return figures | {"thresholds": None}
    figures["thresholds"] = "valid" if len(valid.false) else "valid, against altered facts"
    if not len(valid.false):
        valid = SplitFacts(valid.true, altered_facts(valid.true, known, model.sizes.entities, 1))
    called = scores > _thresholds(*_scored(model, valid), model.sizes.relations)[relations]
    accuracy, f1 = float((called == truth).mean()), float(f1_score(truth, called))
    return {"accuracy": accuracy, "f1": f1, **figures}


def _scored(model: Model, facts: SplitFacts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    both = FactTable.concat(facts)
    truth = torch.arange(len(both), device="cpu") < len(facts.true)
    return plausibility(model, both).cpu().numpy(), truth.numpy(), both.triples[:, RELATION].numpy()


def _thresholds(
    scores: np.ndarray, truth: np.ndarray, relations: np.ndarray, count: int
) -> np.ndarray:
    thresholds = np.full(count, best_threshold(scores, truth))
    fewer = np.minimum(*(np.bincount(relations[x], minlength=count) for x in (truth, ~truth)))
    for relation in (fewer >= _FEWEST_FACTS).nonzero()[0]:
        own = relations == relation
        thresholds[relation] = best_threshold(scores[own], truth[own])
    return thresholds


def best_threshold(scores: np.ndarray, truth: np.ndarray) -> float:
    """The one with the highest accuracy, halfway between two scores."""
    values, places = np.unique_inverse(scores.astype(np.float64))
    # Raising the threshold past a value gains its false facts and loses its true ones.
    gains = np.concatenate([[0], np.bincount(places, np.where(truth, -1, 1)).cumsum()])
    cuts = np.concatenate([[-np.inf], (values[1:] + values[:-1]) / 2, [np.inf]])
    best = (gains == gains.max()).nonzero()[0]
    return float(cuts[best[len(best) // 2]])
