"""From relation profiles to entity vectors."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, layer_norm

from kgzoo_profiles.profiles import Profiles


class Encoder(nn.Module):
    """A relational graph network whose input is an entity's counts, and never its identity."""

    def __init__(self, slots: int, dim: int, hops: int) -> None:
        super().__init__()
        self.by_count = nn.Parameter(0.3 * torch.randn(slots, dim))
        self.by_share = nn.Parameter(0.1 * torch.randn(slots, dim))
        self.by_degree = nn.Linear(1, dim)
        self.messages = nn.ParameterList(1 + 0.5 * torch.randn(slots, dim) for _ in range(hops))
        self.first = _perceptron(dim, dim)
        self.later = nn.ModuleList(_perceptron(2 * dim, dim) for _ in range(hops))

    def forward(self, profiles: Profiles) -> Tensor:
        counts, owners = profiles.counts.to(self.by_count.dtype), profiles.entities
        degrees = counts.new_zeros(len(profiles.offsets) - 1).index_add_(0, owners, counts)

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
        starts = profiles.counts.cumsum(0) - profiles.counts
        for layer, messages in zip(self.later, self.messages, strict=True):
            own = layer_norm(vectors, vectors.shape[1:])
            # Neighbours are summed by slot first, so that no tensor has a row for each fact.
            heard = embedding_bag(profiles.neighbours, own, starts, mode="sum")
            heard = heard * messages.index_select(0, profiles.slots)
            around = (
                torch.zeros_like(own).index_add_(0, owners, heard) / degrees.clamp(min=1)[:, None]
            )
            vectors = vectors + layer(torch.cat([own, around], 1))
        return vectors


def _perceptron(inputs: int, dim: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 2 * dim), nn.ReLU(inplace=True), nn.Linear(2 * dim, dim))
