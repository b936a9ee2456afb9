"""The role-aware score. It is linear in each entity, so any open slot costs matrix products."""

from functools import reduce
from typing import Any, NamedTuple

import torch
from torch import Tensor

from kgzoo import Blueprint, Facts, Qualifiers, Scorer, Table, Vector, inner_products
from kgzoo_roles import RolesOptions

_INITIAL_SPREAD = 1e-2
# Maps start as the identity, under which an entity is its own best answer by a wide margin.
_LOOP_SCALE = 5


class _Mirrored(NamedTuple):
    """Vectors, and the same with their numbers in reverse order."""

    plain: Vector
    mirror: Vector

    @classmethod
    def of(cls, vectors: Tensor) -> "_Mirrored":
        return cls(Vector(vectors), Vector(vectors.flip(-1)))

    def plus(self, other: "_Mirrored") -> "_Mirrored":
        return _Mirrored(self.plain + other.plain, self.mirror + other.mirror)

    def mapped(self, maps: Tensor) -> Vector:
        """Under 2 × 2 blocks, each of which joins a number with its mirror image."""
        own, across = maps.chunk(2, -1)
        return self.plain * Vector(own) + self.mirror * Vector(across)


class Roles(Scorer):
    """`⟨A h + B u + p ∘ h ∘ u + a, t⟩ + ⟨C u, h⟩ + ⟨c, u⟩ + Σ_{i<j} ⟨w, x_i ∘ x_j⟩ + biases`

    A qualifier is `x = (M v + m) / √n`, with its role's M and m, and u is the sum of a fact's n.
    All the other letters but h and t belong to the relation.
    """

    is_bilinear = True
    takes_groups = shardable = is_factorised = True

    def __init__(self, options: RolesOptions, blueprint: Blueprint) -> None:
        super().__init__()
        sizes, dim, roles = blueprint.sizes, blueprint.dim, max(1, blueprint.sizes.roles)
        self.dropout = options.dropout

        def maps(count: int, rows: Any) -> Table:
            angles = torch.empty(count, dim).uniform_(-torch.pi, torch.pi)
            angles[:, round(options.turned * dim / 2) :] = 0
            angles = angles - angles.flip(1)
            return Table(torch.cat([angles.cos(), angles.sin()], 1), rows=rows)

        def vectors(count: int, rows: Any) -> Table:
            return Table(torch.zeros(count, dim), rows=rows)

        self.entities = Table(_INITIAL_SPREAD * torch.randn(sizes.entities, dim))
        self.biases = Table(torch.zeros(sizes.entities), rows="entities")
        self.role_maps, self.role_shifts = maps(roles, "roles"), vectors(roles, "roles")
        self.head_to_tail, self.values_to_tail, self.values_to_head = (
            maps(sizes.relations, "relations") for _ in range(3)
        )
        self.usual_tails, self.usual_values, self.products, self.value_pairs = (
            vectors(sizes.relations, "relations") for _ in range(4)
        )
        self.loops = Table(-torch.ones(sizes.relations), rows="relations")

    def score(self, facts: Facts) -> Tensor:
        relation, head, tail = facts.relation, self._rows(facts.head), self._rows(facts.tail)
        query = _Mirrored.of(head).mapped(self.head_to_tail(relation))
        query += Vector(self.usual_tails(relation))
        terms = [self.biases(facts.tail)]
        if blocks := facts.qualifiers:
            values, pairs, biases = self._qualifiers(blocks)
            query += values.mapped(self.values_to_tail(relation))
            query += values.plain * Vector(head) * Vector(self.products(relation))
            terms += biases + inner_products(
                (values.mapped(self.values_to_head(relation)), head),
                (values.plain, self.usual_values(relation)),
                *[(pair, self.value_pairs(relation)) for pair in pairs],
            )
        (scores,) = inner_products((query, tail))
        is_loop = (facts.head == facts.tail).to(scores)  # arithmetic on booleans is far slower
        scores = scores.addcmul(_LOOP_SCALE * self.loops(relation), is_loop)
        return reduce(Tensor.add_, terms, scores)

    def _qualifiers(
        self, blocks: tuple[Qualifiers, ...]
    ) -> tuple[_Mirrored, list[Vector], list[Tensor]]:
        """The sum of all x, parts of the sum of their pairs' products, and the values' biases."""
        count = torch.cat([block.present for block in blocks], -1).sum(-1, keepdim=True)
        sums, pairs = [], []
        for block in blocks:
            scale = (block.present / count.clamp(min=1).to(self.biases.weight).sqrt())[..., None]
            maps, shifts = self.role_maps(block.role) * scale, self.role_shifts(block.role) * scale
            values = self._rows(block.value)
            if values.shape[-3] > 1:
                sums.append(_open_value(values.squeeze(-2), maps.squeeze(-2), shifts.squeeze(-2)))
                continue
            own, across = maps.chunk(2, -1)
            each = shifts + values * own + values.flip(-1) * across
            sums.append(_Mirrored.of(total := each.sum(-2)))
            if each.shape[-2] > 1:
                pairs.append(Vector((total.square() - each.square().sum(-2)) / 2))
        if len(sums) > 1:
            pairs.append(sums[0].plain * sums[1].plain)
        biases = [(self.biases(block.value) * block.present).sum(-1) for block in blocks]
        return reduce(_Mirrored.plus, sums), pairs, biases

    def _rows(self, ids: Tensor) -> Tensor:
        rows: Tensor = self.entities(ids)
        if not (self.training and self.dropout):
            return rows
        # On a CPU this takes a third of the time of torch's own dropout.
        return rows * torch.rand_like(rows).gt_(self.dropout).div_(1 - self.dropout)


def _open_value(values: Tensor, maps: Tensor, shifts: Tensor) -> _Mirrored:
    """Stays lazy in the candidates. Reversing a map's whole row gives its mirror image's map."""
    both = _Mirrored.of(values)
    mapped = _Mirrored(both.mapped(maps), both.mapped(maps.flip(-1)))
    return mapped.plus(_Mirrored.of(shifts))
