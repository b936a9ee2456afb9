"""TransE, RotatE and MuRE."""

from typing import Any

import torch
from torch import Tensor

from kgzoo import Blueprint, ComplexTable, Facts, Scorer, Table, Vector, inner_products, turn
from kgzoo_scorers import TransEOptions

_INITIAL_SPREAD = 1e-2


class TransE(Scorer):
    """`−‖h + r − t‖`"""

    reads_qualifiers = False
    takes_groups = shardable = is_factorised = True

    def __init__(self, options: TransEOptions, blueprint: Blueprint) -> None:
        super().__init__()
        sizes, dim, self.norm = blueprint.sizes, blueprint.dim, options.norm
        self.entities = Table(_INITIAL_SPREAD * torch.randn(sizes.entities, dim))
        self.relations = Table(
            _INITIAL_SPREAD * torch.randn(sizes.relations, dim), rows="relations"
        )

    def score(self, facts: Facts) -> Tensor:
        moved = Vector(self.entities(facts.head)) + Vector(self.relations(facts.relation))
        return -(moved - Vector(self.entities(facts.tail))).norm(self.norm)


class RotatE(Scorer):
    """`−‖h ∘ exp(iθ_r) − t‖`, in the L2 norm. `dim` counts real numbers."""

    reads_qualifiers = False
    takes_groups = shardable = is_factorised = True

    def __init__(self, options: Any, blueprint: Blueprint) -> None:
        super().__init__()
        sizes, dim = blueprint.sizes, blueprint.dim
        self.entities = ComplexTable(_INITIAL_SPREAD * torch.randn(sizes.entities, dim))
        self.angles = Table(
            torch.empty(sizes.relations, dim // 2).uniform_(-torch.pi, torch.pi), rows="relations"
        )

    def score(self, facts: Facts) -> Tensor:
        angles = self.angles(facts.relation)
        moved = turn(self.entities(facts.head), angles.cos(), angles.sin())
        return -(moved - Vector(self.entities(facts.tail))).norm()


class MuRE(Scorer):
    """`−‖w_r ∘ h − (t + r)‖² + b_head + b_tail`"""

    reads_qualifiers = False
    takes_groups = shardable = is_factorised = True

    def __init__(self, options: Any, blueprint: Blueprint) -> None:
        super().__init__()
        sizes, dim = blueprint.sizes, blueprint.dim
        self.entities = Table(_INITIAL_SPREAD * torch.randn(sizes.entities, dim))
        self.translations = Table(
            _INITIAL_SPREAD * torch.randn(sizes.relations, dim), rows="relations"
        )
        self.stretches = Table(torch.empty(sizes.relations, dim).uniform_(-1, 1), rows="relations")
        self.head_bias, self.tail_bias = (
            Table(torch.zeros(sizes.entities), rows="entities") for _ in range(2)
        )

    def score(self, facts: Facts) -> Tensor:
        head = Vector(self.entities(facts.head)) * Vector(self.stretches(facts.relation))
        gap = head - Vector(self.translations(facts.relation)) - Vector(self.entities(facts.tail))
        (squared,) = inner_products((gap, gap))
        return squared.neg_().add_(self.head_bias(facts.head)).add_(self.tail_bias(facts.tail))
