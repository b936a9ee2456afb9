"""The HYPER² score."""

import geoopt
import torch
from torch import Tensor

from kgzoo import Blueprint, Facts, Scorer, Table, Vector
from kgzoo_hyper2 import Hyper2Options
from kgzoo_hyper2.geometry import squared_distance

INITIAL_SPREAD = 1e-3


class Hyper2(Scorer):
    """`-dist(exp0(W_r ∘ (h + m)), exp0(t + m) ⊕ r)² + b_head + b_tail`

    h and t are the tangent vectors of head and tail, and m is the pool of the qualifier values'
    tangent vectors. Roles are ignored.
    """

    def __init__(self, options: Hyper2Options, blueprint: Blueprint) -> None:
        super().__init__()
        self.curvature = options.curvature
        self.aggregator = blueprint.aggregator
        sizes, width = blueprint.sizes, self.aggregator.width
        ball = geoopt.PoincareBallExact(self.curvature)

        def near_origin(*shape: int) -> Table:
            return Table(ball.logmap0(INITIAL_SPREAD * torch.randn(shape)), ball)

        self.entities = near_origin(sizes.entities, blueprint.dim)
        self.translations = near_origin(sizes.relations, width)
        self.stretches = Table(torch.empty(sizes.relations, width).uniform_(-1, 1))
        self.head_bias = Table(torch.zeros(sizes.entities))
        self.tail_bias = Table(torch.zeros(sizes.entities))

    def score(self, facts: Facts) -> Tensor:
        head, tail = self.aggregator(
            facts,
            lambda qualifiers: self.entities(qualifiers.value),
            self.entities(facts.head),
            self.entities(facts.tail),
        )
        stretched = head * Vector(self.stretches(facts.relation))
        distance = squared_distance(
            stretched, tail, self.translations(facts.relation), self.curvature
        )
        return distance.neg_().add_(self.head_bias(facts.head)).add_(self.tail_bias(facts.tail))
