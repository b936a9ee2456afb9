"""An entity's profile: how often it fills each place. It stands in for a vector of its own."""

from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad

from kgzoo import expand_ranges
from kgzoo_patterns.graph import Graph


class Profiles:
    def __init__(self, graph: Graph, places: Tensor, population: int) -> None:
        """`places` are those of the graph's members, among a `population`."""
        self._graph, present = graph, graph.members >= 0
        keys, self._entries, self._counts = (
            (graph.members * population + places)
            .masked_select(present)
            .unique(return_inverse=True, return_counts=True)
        )
        self._owners, self._places = keys // population, keys % population
        self._weights = _weight(self._counts)
        # The last row is the empty profile of padding, whose id is -1.
        self._sizes = self._owners.bincount(minlength=graph.entities + 1)
        self._starts = self._sizes.cumsum(0) - self._sizes
        self._degrees = pad(graph.degree, (0, 1))

    @cached_property
    def _by_group(self) -> tuple[Tensor, Tensor]:
        """Each group × entries + entry, ascending, with the number of mentions that it has."""
        members = self._graph.members
        groups = self._graph.groups[:, None].expand_as(members)[members >= 0]
        keys, counts = (groups * len(self._counts) + self._entries).unique(return_counts=True)
        return keys, counts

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
            (keys, counts), span = self._by_group, len(self._counts)
            first, end = (torch.searchsorted(keys, x * span) for x in (hidden, hidden + 1))
            row, own = expand_ranges(first, end - first)
            match, column = (nodes[row] == self._owners[keys[own] % span, None]).nonzero().unbind(1)
            place, own = row[match] * nodes.shape[1] + column, own[match]
            entries, lost = keys[own] % span, counts[own]
            change = _weight(self._counts[entries] - lost) - self._weights[entries]
            sums.index_add_(0, place, table[self._places[entries]] * change[:, None].to(table))
            degrees.index_add_(0, place, -lost)
        return sums.view(*nodes.shape, -1), degrees.view_as(nodes)


def _weight(counts: Tensor) -> Tensor:
    return counts.log1p()
