"""The HYPER² score."""

import torch
from torch import Tensor

from kgzoo import Blueprint, Facts, Scorer, Table, Vector, geoopt
from kgzoo_hyper2 import Hyper2Options
from kgzoo_hyper2.geometry import squared_distance

INITIAL_SPREAD = 1e-3


class Hyper2(Scorer):
    """`-dist(exp0(W_r ∘ (h + m)), exp0(t + m) ⊕ r)² + b_head + b_tail`

    h and t are the tangent vectors of head and tail, and m is the pool of the qualifier values'
    tangent vectors. Roles are ignored. The other forms drop W or r, stretch both ends, or let the
    ends change places.
    """

    takes_groups = shardable = is_factorised = True

    def __init__(self, options: Hyper2Options, blueprint: Blueprint) -> None:
        super().__init__()
        self.options = options
        self.aggregator = blueprint.aggregator
        sizes, width, form = blueprint.sizes, self.aggregator.width, options.form
        ball = geoopt.PoincareBallExact(options.curvature, learnable=options.learn_curvature)

        def near_origin(*shape: int) -> Tensor:
            tangents: Tensor = ball.logmap0(INITIAL_SPREAD * torch.randn(shape))
            return tangents.detach()

        def stretches() -> Table:
            return Table(torch.empty(sizes.relations, width).uniform_(-1, 1), rows="relations")

        self.entities: Table = Table(near_origin(sizes.entities, blueprint.dim), ball)
        self.translations = (
            None
            if form == "no-translation"
            else Table(near_origin(sizes.relations, width), ball, "relations")
        )
        self.stretches = None if form == "no-stretch" else stretches()
        self.tail_stretches = stretches() if form == "two-stretches" else None
        self.head_bias = Table(torch.zeros(sizes.entities), rows="entities")
        self.tail_bias = Table(torch.zeros(sizes.entities), rows="entities")

    def score(self, facts: Facts) -> Tensor:
        head, tail = self.aggregator(
            facts,
            lambda qualifiers: self.entities(qualifiers.value),
            self.entities(facts.head),
            self.entities(facts.tail),
        )
        if self.options.form == "swapped":
            head, tail = tail, head
        if self.tail_stretches is not None:
            tail = tail * Vector(self.tail_stretches(facts.relation))
        distance = squared_distance(
            head * Vector(self._rows(self.stretches, facts.relation, neutral=1)),
            tail,
            self._rows(self.translations, facts.relation, neutral=0),
            self._curvature(),
        )
        return distance.neg_().add_(self.head_bias(facts.head)).add_(self.tail_bias(facts.tail))

    def _rows(self, table: Table | None, relation: Tensor, neutral: float) -> Tensor:
        if table is None:
            return self.entities.weight.new_full((*relation.shape, self.aggregator.width), neutral)
        rows: Tensor = table(relation)
        return rows

    def _curvature(self) -> float | Tensor:
        ball = self.entities.manifold
        return ball.c if ball and self.options.learn_curvature else self.options.curvature
