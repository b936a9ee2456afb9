"""From relation profiles to entity vectors."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, layer_norm

from kgzoo_profiles.profiles import Profiles, both_ways

_EDGES_AT_ONCE = {"cpu": 2**13, "cuda": 2**20}


class ProfileNetwork(nn.Module):
    """A relational graph network whose input is an entity's counts, and never its identity."""

    def __init__(self, slots: int, dim: int, hops: int) -> None:
        super().__init__()
        self.by_count = nn.Parameter(0.3 * torch.randn(slots, dim))
        self.by_share = nn.Parameter(0.1 * torch.randn(slots, dim))
        self.by_degree = nn.Linear(1, dim)
        self.filters = nn.ParameterList(1 + 0.5 * torch.randn(slots, dim) for _ in range(hops))
        self.first = _perceptron(dim, dim)
        self.later = nn.ModuleList(_perceptron(2 * dim, dim) for _ in range(hops))

    def forward(self, triples: Tensor, entities: int) -> Tensor:
        relations = len(self.by_count) // 2
        edges = torch.stack(both_ways(triples, relations))
        profiles = Profiles.of(edges.unbind(), entities, relations)
        counts, owners = profiles.counts.to(self.by_count.dtype), profiles.entities
        degrees = counts.new_zeros(entities).index_add_(0, owners, counts)

        def over_slots(table: Tensor, weights: Tensor) -> Tensor:
            return embedding_bag(
                profiles.slots, table, profiles.offsets[:-1], mode="sum", per_sample_weights=weights
            )

        vectors: Tensor = (
            over_slots(self.by_count, counts.log1p() / degrees.log1p().sqrt()[owners])
            + over_slots(self.by_share, counts / degrees[owners])
            + self.by_degree(degrees.log1p()[:, None])
        )
        vectors = vectors + self.first(vectors)
        for layer, filters in zip(self.later, self.filters, strict=True):
            own = layer_norm(vectors, vectors.shape[1:])
            around = _NeighbourSums.apply(own, filters, edges) / degrees.clamp(min=1)[:, None]
            vectors = vectors + layer(torch.cat([own, around], 1))
        return vectors


def _perceptron(inputs: int, dim: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 2 * dim), nn.ReLU(inplace=True), nn.Linear(2 * dim, dim))


class _NeighbourSums(torch.autograd.Function):
    """For each entity, the sum of its neighbours' vectors, each times the filter of its slot.

    Edges go through in pieces, in both passes, so that no tensor has a row for each of them.
    """

    @staticmethod
    def forward(ctx: Any, vectors: Tensor, filters: Tensor, edges: Tensor) -> Tensor:
        ctx.save_for_backward(vectors, filters, edges)
        sums = torch.zeros_like(vectors)
        for ends, slots, others in edges.split(_EDGES_AT_ONCE[edges.device.type], 1):
            sums.index_add_(
                0, ends, vectors.index_select(0, others).mul_(filters.index_select(0, slots))
            )
        return sums

    @staticmethod
    def backward(ctx: Any, by_sums: Tensor) -> tuple[Tensor, Tensor, None]:
        vectors, filters, edges = ctx.saved_tensors
        by_vectors, by_filters = torch.zeros_like(vectors), torch.zeros_like(filters)
        for ends, slots, others in edges.split(_EDGES_AT_ONCE[edges.device.type], 1):
            heard = by_sums.index_select(0, ends)
            by_vectors.index_add_(0, others, filters.index_select(0, slots).mul_(heard))
            by_filters.index_add_(0, slots, vectors.index_select(0, others).mul_(heard))
        return by_vectors, by_filters, None
