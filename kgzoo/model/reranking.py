"""What a reranker must do, and how its results become scores."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from kgzoo.data.fact_table import FactTable
from kgzoo.data.vocabulary import Vocabulary
from kgzoo.model.encoder import Encoder
from kgzoo.model.interfaces import Blueprint
from kgzoo.model.known import KnownFacts
from kgzoo.model.queries import Queries


class Reason(NamedTuple):
    chance: float
    """That of the answer, going by this reason alone."""
    facts: tuple[int, ...]
    """Rows of the facts that the reranker has read."""


class Reranker(nn.Module, ABC):
    """Revises a scorer's scores of all entities for a head, a tail or a qualifier's value.

    `scores` and `known` are `[B, entities]`. Where a candidate completes a fact that was read,
    `known` is true and the score is −∞. The queries of one call have one number of qualifiers.
    """

    component_kind: ClassVar[str] = "reranker"
    cross_fits: ClassVar[bool] = False
    """True if `fit` has no effect on how the questions that it is given are answered. It is then
    fitted on the validation facts, which spares a second training."""
    inductive: ClassVar[bool] = False
    """True if it ranks well without the scores and vectors of the entities that are `is_new`."""
    purpose: ClassVar[str] = "rerankers"
    """Unless the user chooses a fitter, it gets the one that is the default for this."""
    is_new: Tensor
    """For each entity, whether the scorer has never seen it. It is set before `read`."""

    def __init__(self, options: Any, blueprint: Blueprint) -> None:
        super().__init__()
        self.options = options

    @classmethod
    def check(cls, options: Any, vocabulary: Vocabulary) -> None:
        """Raises, before the scorer is trained, if the reranker could not be fitted."""

    @classmethod
    def is_affordable(cls, facts: FactTable, entities: int) -> bool:
        """If not, a recipe leaves it out, and only a user who asks for it gets it."""
        return True

    def read(self, facts: FactTable, vectors: Tensor) -> None:
        """Takes the facts to reason from, and the scorer's vectors. Saved runs call it anew."""

    def study(self, questions: Iterable[tuple[Queries, Tensor, Tensor]]) -> None:
        """Facts that were read, asked as if they were missing: queries, `known`, and their rows."""

    @abstractmethod
    def fit(self, questions: Iterable[tuple[Queries, Tensor]]) -> None:
        """Facts that it has not read and that the scorer has not learned: queries and scores."""

    @abstractmethod
    def forward(self, queries: Queries, scores: Tensor) -> Tensor:
        """Log-probabilities. It must not look at the queries' answers."""

    def explain(self, query: Queries, known: Tensor, answers: Tensor) -> list[list[Reason]]:
        """For each of the `answers` to one query, its best reasons."""
        return [[] for _ in answers]


class Reranking:
    """A reranker at work on some facts."""

    def __init__(
        self, reranker: Reranker, facts: FactTable, entities: Encoder, is_new: Tensor
    ) -> None:
        self.reranker, self._facts, self._entities = reranker, facts, entities
        reranker.is_new, self._count = is_new, len(is_new)
        self._known = KnownFacts(facts, "fact")

    @cached_property
    def ready(self) -> Reranker:
        """Reading waits for the first question, since many uses of a run never ask one."""
        with torch.no_grad():
            vectors = self._entities(torch.arange(self._count, device=self._facts.device))
            self.reranker.read(self._facts, vectors.flatten(1))
        return self.reranker

    def known(self, queries: Queries) -> Tensor:
        known = queries.answers.new_zeros(len(queries), self._count, dtype=torch.bool)
        known[self._known.answers(queries)] = True
        return known

    def explain(self, query: Queries, answers: Tensor) -> list[list[Reason]]:
        if query.slot == "relation":
            return [[] for _ in answers]
        return self.ready.explain(query, self.known(query), answers)

    @torch.no_grad()
    def revise(self, queries: Queries, scores: Tensor) -> Tensor:
        known = self._known.answers(queries)
        certain = of_known(scores[known])
        # A question that every entity is known to answer has no probabilities to revise.
        is_full = known[0].bincount(minlength=len(scores)) == scores.shape[1]
        scores[known] = certain.new_full((), -torch.inf).where(~is_full[known[0]], 0)
        revised: Tensor = self.ready(queries, scores)
        return revised.index_put_(known, certain)


def of_known(scores: Tensor) -> Tensor:
    """A training fact ranks above every log-probability, and among its like as it was scored."""
    return softplus(scores)
