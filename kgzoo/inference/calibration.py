"""Probabilities from scores, by isotonic regression on the validation facts."""

__lazy_modules__ = ["sklearn.isotonic"]

from functools import cached_property
from typing import Any

import numpy as np
import torch
from sklearn.isotonic import IsotonicRegression
from torch import Tensor

from kgzoo.data.dataset import Dataset
from kgzoo.data.fact_table import FactTable
from kgzoo.errors import KgzooError
from kgzoo.inference.candidate_scores import candidate_scores
from kgzoo.inference.plausibility import plausibility
from kgzoo.model.known import EntailedFacts
from kgzoo.model.model import Model
from kgzoo.model.queries import query_batches

_FEWEST_FACTS, _MOST_FACTS = 20, 1000
# A question's best negatives all enter the fit. A sample of this size stands for the others.
_NEGATIVES = 32
_ALTERED_PER_FACT = 4


def log_odds(scores: Tensor) -> Tensor:
    """Each candidate against all others together, so that a question's own offset cancels."""
    shares = scores.double().log_softmax(1)
    return shares - (-shares.exp().clamp(max=1 - 1e-12)).log1p()


def altered_facts(facts: FactTable, known: FactTable, entities: int, each: int) -> FactTable:
    """The facts, so many times `each`, with a random head or tail, unless that is `known`."""
    generator = torch.Generator().manual_seed(0)
    altered = facts[torch.arange(len(facts), device=facts.device).repeat(each)]
    ends, drawn = (
        torch.randint(count, (len(altered), 1), generator=generator).to(facts.device)
        for count in (2, entities)
    )
    altered.triples.scatter_(1, 2 * ends, drawn)
    return altered[~altered.isin(known.to(facts.device))]


class Calibration:
    """Each fit is made when it is first needed, and is the same every time."""

    def __init__(self, model: Model, dataset: Dataset) -> None:
        self._model, self._dataset = model, dataset
        self._by_slot: dict[str, Any] = {}

    def of_answers(self, slot: str, odds: Tensor) -> np.ndarray:
        """The chance that a candidate is a question's missing answer; NaN if it is a known one."""
        if slot not in self._by_slot:
            self._by_slot[slot] = self._fit_answers(slot)
        values = odds.cpu().numpy()
        if not len(values):
            return values
        chances = self._by_slot[slot].predict(np.nan_to_num(values, neginf=0))
        return np.asarray(np.where(np.isfinite(values), chances, np.nan))

    def of_facts(self, plausibilities: Tensor) -> np.ndarray:
        """The chance that a fact is true, among as many true facts as altered ones."""
        return np.asarray(self._facts_fit.predict(plausibilities.numpy()))

    @torch.inference_mode()
    def _fit_answers(self, slot: str) -> Any:
        facts = self._validation(qualified=slot == "qualifier")
        known = EntailedFacts(self._dataset.facts("train", "valid").to(facts.device))
        generator, parts = torch.Generator().manual_seed(0), []
        for _, queries in query_batches(facts, slot):
            for chunk, _, scores, is_known in candidate_scores(self._model, queries, known):
                answers = queries.answers[chunk]
                odds = log_odds(scores.masked_fill(is_known.scatter(1, answers, False), -torch.inf))
                parts += _examples(odds.cpu(), answers.cpu(), generator)
        return _fit(parts)

    @cached_property
    def _facts_fit(self) -> Any:
        facts, known = self._validation(qualified=False), self._dataset.facts("train", "valid")
        altered = altered_facts(facts, known, self._model.sizes.entities, _ALTERED_PER_FACT)
        true, false = (plausibility(self._model, each).cpu() for each in (facts, altered))
        return _fit([(true, 1, 1.0), (false, 0, len(true) / max(1, len(false)))])

    def _validation(self, qualified: bool) -> FactTable:
        splits = self._dataset.splits
        facts = splits.get("valid", splits["train"][splits["train"].offsets[:0]])
        facts = facts[~facts.isin(splits["train"]) & (facts.widths >= qualified)]
        if len(facts) < _FEWEST_FACTS:
            kind = "qualified validation" if qualified else "validation"
            raise KgzooError(
                f"probabilities need {_FEWEST_FACTS} {kind} facts that were not trained on, "
                f"but this run has {len(facts)}; see --valid-size"
            )
        return facts.spread_sample(_MOST_FACTS).to(self._model.device)


Examples = tuple[Tensor, int, float]  # values, their class, and what each counts for


def _examples(odds: Tensor, answers: Tensor, generator: torch.Generator) -> list[Examples]:
    true, negatives = odds.gather(1, answers), odds.scatter(1, answers, -torch.inf)
    best, places = negatives.topk(min(_NEGATIVES, negatives.shape[1]))
    drawn = torch.randint(negatives.shape[1], (len(negatives), _NEGATIVES), generator=generator)
    others = negatives.scatter_(1, places, -torch.inf).gather(1, drawn)
    return [(true, 1, 1.0), (best, 0, 1.0), (others, 0, negatives.shape[1] / _NEGATIVES)]


def _fit(parts: list[Examples]) -> Any:
    parts = [(own[own.isfinite()].double(), kind, weight) for own, kind, weight in parts]
    lowest, highest = torch.cat([part[0] for part in parts]).aminmax()
    # Half an exception at either end, since so few facts cannot show that anything is certain.
    parts += [(lowest[None], 1, 0.5), (highest[None], 0, 0.5)]
    counts = [len(part[0]) for part in parts]
    classes, weights = (np.repeat([part[field] for part in parts], counts) for field in (1, 2))
    values = torch.cat([part[0] for part in parts])
    return IsotonicRegression(out_of_bounds="clip").fit(values.numpy(), classes, weights)
