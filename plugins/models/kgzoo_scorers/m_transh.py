"""m-TransH (Wen et al. 2016)."""

from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn.functional import normalize

from kgzoo import Blueprint, Facts, Scorer, Table, Vector, inner_products

_INITIAL_SPREAD = 1e-2


class MTransH(Scorer):
    """`−‖P_r(Σ a(r, role)·e + b_r)‖²`, where P_r projects onto the relation's hyperplane.

    The sum is over the head, the tail and every qualifier's value.
    """

    takes_groups = shardable = is_factorised = True
    axes: ClassVar = {"roles.weight": {1: "roles"}}

    def __init__(self, options: Any, blueprint: Blueprint) -> None:
        super().__init__()
        sizes, dim = blueprint.sizes, blueprint.dim
        self.entities = Table(_INITIAL_SPREAD * torch.randn(sizes.entities, dim))
        self.translations = Table(
            _INITIAL_SPREAD * torch.randn(sizes.relations, dim), rows="relations"
        )
        self.normals = Table(torch.randn(sizes.relations, dim), rows="relations")
        self.ends = Table(torch.tensor([1.0, -1.0]).repeat(sizes.relations, 1), rows="relations")
        self.roles = Table(
            0.3 * torch.randn(sizes.relations, max(1, sizes.roles)), rows="relations"
        )

    def score(self, facts: Facts) -> Tensor:
        ends, roles = self.ends(facts.relation).split(1, -1), self.roles(facts.relation)
        parts = [(ends[0], facts.head[..., None]), (ends[1], facts.tail[..., None])]
        for block in facts.qualifiers:
            parts.append((roles.take_along_dim(block.role, -1) * block.present, block.value))
        total = Vector(self.translations(facts.relation))
        for weights, ids in parts:
            total += _weighted_sum(weights, self.entities(ids))
        normal = normalize(self.normals(facts.relation), dim=-1)
        squared, across = inner_products((total, total), (total, normal))
        return across.square() - squared


def _weighted_sum(weights: Tensor, vectors: Tensor) -> Vector:
    if vectors.shape[-2] == 1:  # so that candidates stay lazy, whether entities or relations
        wide = weights.expand(*weights.shape[:-1], vectors.shape[-1])
        return Vector(vectors.squeeze(-2)) * Vector(wide)
    return Vector(torch.einsum("...q,...qd->...d", weights, vectors))
