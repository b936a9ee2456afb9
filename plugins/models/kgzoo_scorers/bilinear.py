"""DistMult and ComplEx."""

from typing import Any

import torch
from torch import Tensor

from kgzoo import Blueprint, ComplexTable, Facts, Scorer, Table, Vector, inner_products, turn

_INITIAL_SPREAD = 1e-3


class DistMult(Scorer):
    """`⟨h ∘ r, t⟩`"""

    reads_qualifiers = False
    takes_groups = shardable = is_factorised = True
    is_bilinear = True

    def __init__(self, options: Any, blueprint: Blueprint) -> None:
        super().__init__()
        sizes, dim = blueprint.sizes, blueprint.dim
        self.entities = Table(_INITIAL_SPREAD * torch.randn(sizes.entities, dim))
        self.relations = Table(
            _INITIAL_SPREAD * torch.randn(sizes.relations, dim), rows="relations"
        )

    def score(self, facts: Facts) -> Tensor:
        moved = Vector(self.entities(facts.head)) * Vector(self.relations(facts.relation))
        return inner_products((moved, self.entities(facts.tail)))[0]


class ComplEx(Scorer):
    """`Re ⟨h ∘ r, conj t⟩`. `dim` counts real numbers."""

    reads_qualifiers = False
    takes_groups = shardable = is_factorised = True
    is_bilinear = True

    def __init__(self, options: Any, blueprint: Blueprint) -> None:
        super().__init__()
        sizes, dim = blueprint.sizes, blueprint.dim
        self.entities = ComplexTable(_INITIAL_SPREAD * torch.randn(sizes.entities, dim))
        self.relations = ComplexTable(
            _INITIAL_SPREAD * torch.randn(sizes.relations, dim), rows="relations"
        )

    def score(self, facts: Facts) -> Tensor:
        moved = turn(self.entities(facts.head), self.relations(facts.relation))
        return inner_products((moved, self.entities(facts.tail)))[0]
