"""An entity's profile: how often it fills each place. It stands in for a vector of its own."""

from torch import Tensor
from torch.nn.functional import embedding_bag

from kgzoo import expand_ranges


class Profiles:
    def __init__(
        self, members: Tensor, places: Tensor, groups: Tensor, entities: int, population: int
    ) -> None:
        """For each fact: its `members`, their `places` among a `population`, and its group."""
        present = members >= 0
        keys, entry, counts = (members * population + places)[present].unique(
            return_inverse=True, return_counts=True
        )
        self._owners, self._places = keys // population, keys % population
        self._weights = _weight(counts)
        # The last row is the empty profile of padding, whose id is -1.
        self._sizes = self._owners.bincount(minlength=entities + 1)
        self._starts = self._sizes.cumsum(0) - self._sizes
        self._degrees = members[present].bincount(minlength=entities + 1)

        owned = groups[:, None].expand_as(members)[present] * len(keys) + entry
        owned, lost = owned.unique(return_counts=True)
        self._lost_entries, self._lost = owned % len(keys), lost
        self._changes = (
            _weight(counts[self._lost_entries] - lost) - self._weights[self._lost_entries]
        )
        self._lost_sizes = (owned // len(keys)).bincount()
        self._lost_starts = self._lost_sizes.cumsum(0) - self._lost_sizes

    def embed(
        self, table: Tensor, nodes: Tensor, hidden: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """For `nodes`, `[B, K]`: the weighted sum of their places' rows, and their degrees.

        Each row of nodes is described as if its `hidden` group of facts were not there.
        """
        distinct, inverse = nodes.flatten().unique(return_inverse=True)
        sizes = self._sizes[distinct]
        entries = expand_ranges(self._starts[distinct], sizes)[1]
        weights, starts = self._weights[entries].to(table), sizes.cumsum(0) - sizes
        sums = embedding_bag(
            self._places[entries], table, starts, mode="sum", per_sample_weights=weights
        ).index_select(0, inverse)
        degrees = self._degrees[nodes.flatten()]
        if hidden is not None:
            row, lost = expand_ranges(self._lost_starts[hidden], self._lost_sizes[hidden])
            entries = self._lost_entries[lost]
            match, column = (nodes[row] == self._owners[entries, None]).nonzero().unbind(1)
            place, lost = row[match] * nodes.shape[1] + column, lost[match]
            change = table[self._places[entries[match]]] * self._changes[lost, None].to(table)
            sums.index_add_(0, place, change)
            degrees.index_add_(0, place, -self._lost[lost])
        return sums.view(*nodes.shape, -1), degrees.view_as(nodes)


def _weight(counts: Tensor) -> Tensor:
    return counts.log1p()
