"""The RESCAL score."""

import math

import torch
from torch import Tensor
from torch.nn.functional import normalize
from torch.nn.init import xavier_uniform_

from kgzoo import Blueprint, Facts, Scorer, Table, distinct_ids, inner_products, size_within
from kgzoo_rescal import RescalOptions


class Rescal(Scorer):
    """`hᵀ R t`. The matrix is applied to the end that is fixed, never to a candidate."""

    reads_qualifiers = False
    is_bilinear = True
    traceable = False
    takes_groups = shardable = is_factorised = True

    def __init__(self, options: RescalOptions, blueprint: Blueprint) -> None:
        super().__init__()
        sizes, dim = blueprint.sizes, blueprint.dim
        self.normalize, self.domains = options.normalize, blueprint.domains
        self.entities: Table = Table(xavier_uniform_(torch.empty(sizes.entities, dim)))
        matrices = xavier_uniform_(torch.empty(sizes.relations, dim * dim))
        self.relations = Table(matrices.view(-1, dim, dim), rows="relations")

    def vectors(self, ids: Tensor) -> Tensor:
        rows: Tensor = self.entities(ids)
        return normalize(rows, dim=-1) if self.normalize and self.training else rows

    def score(self, facts: Facts) -> Tensor:
        head, tail = self.vectors(facts.head), self.vectors(facts.tail)
        if facts.relation.shape[-1] > 1:
            return self._score_relations(head, facts.relation, tail)
        transposed = facts.head.shape[-1] > 1
        fixed, candidates = (tail, head) if transposed else (head, tail)
        moved = self._transform(fixed.flatten(0, -2), facts.relation.flatten(), transposed)
        return inner_products((moved.view_as(fixed), candidates))[0]

    def _transform(self, vectors: Tensor, relations: Tensor, transposed: bool) -> Tensor:
        """Each vector times its relation's matrix, which is looked up once for a block of them."""
        owners, places, size = _blocks(relations, len(vectors), len(self.relations.weight))
        blocks = vectors.new_zeros(len(owners) * size, vectors.shape[1])
        blocks = blocks.index_copy(0, places, vectors).view(len(owners), size, -1)
        matrices = self.relations(owners)
        if transposed:
            (moved,) = inner_products((blocks[:, :, None], matrices[:, None]))
        else:
            moved = blocks @ matrices
        return moved.flatten(0, 1).index_select(0, places)

    def _score_relations(self, head: Tensor, relations: Tensor, tail: Tensor) -> Tensor:
        distinct, columns = distinct_ids(relations.flatten(), len(self.relations.weight))
        matrices, shape = self.relations(distinct), head.shape[:-2]
        head, tail = head.flatten(0, -2), tail.flatten(0, -2)
        # Whichever order of products has the smaller tensor in between.
        if len(distinct) > head.shape[1]:
            scores = (head[:, :, None] * tail[:, None]).flatten(1) @ matrices.flatten(1).T
        else:
            moved = (tail @ matrices.flatten(0, 1).T).view(len(tail), len(distinct), -1)
            scores = torch.bmm(moved, head[:, :, None])[..., 0]
        return scores.view(*shape, -1).gather(-1, columns.view_as(relations).expand(*shape, -1))


def _blocks(relations: Tensor, rows: int, population: int) -> tuple[Tensor, Tensor, int]:
    """Packs rows into blocks of one relation: each block's relation, each row's place, the size.

    There are at most 1.5 blocks for each distinct relation, and about 3 places for each row.
    """
    if len(relations) == 1:
        return relations, torch.arange(rows, device=relations.device), rows
    ascending, order = relations.sort()
    counts = order.new_zeros(population).index_add_(0, ascending, torch.ones_like(order))
    distinct = size_within(counts.count_nonzero(), min(rows, population))
    size = min(2 * math.ceil(rows / distinct), size_within(counts.max(), rows))
    needed = (counts + size - 1) // size
    ends = needed.cumsum(0)
    shift = (ends - needed) * size - (counts.cumsum(0) - counts)
    places = torch.arange(rows, device=order.device) + shift[ascending]
    total = size_within(ends[-1], min(rows, distinct + rows // size))
    blocks = torch.arange(total, device=order.device).minimum(ends[-1] - 1)
    owners = torch.searchsorted(ends, blocks, right=True)
    return owners, torch.empty_like(order).scatter_(0, order, places), size
