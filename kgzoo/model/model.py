"""A scorer under the core's handling of reciprocal relations."""

from dataclasses import replace

import torch
from torch import Tensor

from kgzoo.data.fact_table import FactTable
from kgzoo.data.vocabulary import Sizes
from kgzoo.model.facts import Facts
from kgzoo.model.interfaces import Blueprint, Scorer
from kgzoo.model.queries import Queries
from kgzoo.registry.settings import Settings


class Model:
    """The reciprocal of relation `r` has the id `r + sizes.relations`, which users never see."""

    def __init__(self, settings: Settings, sizes: Sizes, device: torch.device) -> None:
        self.sizes = sizes
        self.device = device
        self.dim, self.reciprocal = settings.train.dim, settings.train.reciprocal
        self.scorer_sizes = replace(sizes, relations=sizes.relations * (1 + self.reciprocal))
        blueprint = Blueprint(self.scorer_sizes, self.dim, settings.create("aggregator", self.dim))
        self.scorer: Scorer = settings.create("scorer", blueprint).to(device).eval()

    def population(self, slot: str) -> int:
        """How many candidates there are for a slot."""
        return self.sizes.relations if slot == "relation" else self.sizes.entities

    def orient(self, queries: Queries) -> Queries:
        """The queries as the scorer is asked them: a head is the tail of the reciprocal."""
        if not (self.reciprocal and queries.slot == "head"):
            return queries
        facts = queries.facts
        inverse = facts.relation + self.sizes.relations
        return Queries("tail", Facts(facts.tail, inverse, facts.head, facts.qualifiers))

    def with_reciprocals(self, facts: FactTable) -> FactTable:
        """`facts`, followed by their reciprocals if those are learned."""
        if not self.reciprocal:
            return facts
        inverse = facts.triples.flip(1) + facts.triples.new_tensor([0, self.sizes.relations, 0])
        return FactTable.concat([facts, replace(facts, triples=inverse)])

    def score(self, queries: Queries, candidates: Tensor) -> Tensor:
        """`[B, C]`: each query with each candidate in its open slot."""
        scores = self.scorer.score(queries.fill(candidates))
        shape = (len(queries), candidates.shape[1])
        return scores if scores.shape == shape else scores.expand(shape)
