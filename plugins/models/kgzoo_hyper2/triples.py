"""The hyperbolic scorers of plain triples."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import softplus

from kgzoo import Blueprint, ComplexTable, Facts, Scorer, Table, Vector, turn
from kgzoo_hyper2.geometry import squared_distance
from kgzoo_hyper2.scorer import INITIAL_SPREAD, Hyper2


class MuRP(Hyper2):
    """HYPER² without qualifiers (Balažević et al. 2019)."""

    reads_qualifiers = False


class RotH(Scorer):
    """`−dist(exp0(Rot_r h) ⊕ exp0(r), exp0(t))² + b_head + b_tail` (Chami et al. 2020)

    Each relation has its own curvature, so entities are tangent vectors and on no one ball.
    """

    reads_qualifiers = False
    takes_groups = shardable = is_factorised = True

    def __init__(self, options: Any, blueprint: Blueprint) -> None:
        super().__init__()
        sizes, dim = blueprint.sizes, blueprint.dim
        self.entities = ComplexTable(INITIAL_SPREAD * torch.randn(sizes.entities, dim))
        self.translations = Table(
            INITIAL_SPREAD * torch.randn(sizes.relations, dim), rows="relations"
        )
        self.angles = Table(
            torch.empty(sizes.relations, dim // 2).uniform_(-torch.pi, torch.pi), rows="relations"
        )
        self.curvatures = Table(
            torch.full((sizes.relations,), math.log(math.e - 1)), rows="relations"
        )
        self.head_bias, self.tail_bias = (
            Table(torch.zeros(sizes.entities), rows="entities") for _ in range(2)
        )

    def score(self, facts: Facts) -> Tensor:
        angles = self.angles(facts.relation)
        distance = squared_distance(
            Vector(self.entities(facts.tail)),
            turn(self.entities(facts.head), angles.cos(), angles.sin()),
            self.translations(facts.relation),
            softplus(self.curvatures(facts.relation)),
        )
        return distance.neg_().add_(self.head_bias(facts.head)).add_(self.tail_bias(facts.tail))
