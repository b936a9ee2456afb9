"""Facts as links between each two of their entities."""

from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import pad

from kgzoo import FactTable
from kgzoo_patterns.places import MOST_MEMBERS, find, mix, places_of


class Graph:
    """A link's kind is the places of its two ends. A bundle is one entity's links of one kind.

    An entity's links lie together, its smallest bundles first, and each bundle's are shuffled. A
    walk that can afford only some takes the first, which are the most telling, or a fair sample.
    """

    def __init__(self, facts: FactTable, entities: int) -> None:
        self.entities, device = entities, facts.device
        width = min(int(facts.widths.max()), MOST_MEMBERS - 2)
        pairs = facts.padded_qualifiers(torch.arange(len(facts), device=device), width)
        self.members = torch.cat([facts.triples[:, ::2], pairs[..., 1]], 1)
        self.relations, self.roles = facts.triples[:, 1:2], pairs[..., 0]
        self.places = places_of(self.relations, self.roles)
        present = self.members >= 0
        self.degree = self.members[present].bincount(minlength=entities)
        self._filled, counts = mix(self.members, self.places)[present].unique(return_counts=True)
        self._times_filled = pad(counts, (0, 1))

        others = ~torch.eye(width + 2, dtype=torch.bool, device=device)
        links = (present[:, :, None] & present[:, None] & others).nonzero()
        self._index(*links[mix(links[:, 0]).argsort(stable=True)].unbind(1))

    def _index(self, fact: Tensor, start: Tensor, end: Tensor) -> None:
        source, kind = self.members[fact, start], mix(*self.places[fact, torch.stack([start, end])])
        self._bundles, bundle, sizes = mix(source, kind).unique(
            return_inverse=True, return_counts=True
        )
        order = bundle.argsort(stable=True)
        order = order[(source * (len(source) + 1) + sizes[bundle])[order].argsort(stable=True)]
        self.fact, self.start, self.end, self.kind, bundle = (
            each.index_select(0, order) for each in (fact, start, end, kind, bundle)
        )
        width = self.members.shape[1]
        there = self.fact * width + self.end
        self.target, self.arrival = self.members.take(there), self.places.take(there)
        self.share = 1 / sizes[bundle]
        self.link_count = source.bincount(minlength=self.entities)
        self.first_link = self.link_count.cumsum(0) - self.link_count
        # One more bundle, an empty one, stands for all that do not exist.
        self.bundle_size = pad(sizes, (0, 1))
        self.bundle_start = torch.zeros_like(self.bundle_size).scatter_reduce_(
            0, bundle, torch.arange(len(order), device=order.device), "amin", include_self=False
        )
        links = torch.arange(len(order), device=order.device)
        by_ends = links.new_empty(self.members.numel() * width, dtype=torch.int32)
        by_ends[there * width + self.start] = links.int()
        self.reverse = by_ends[(self.fact * width + self.start) * width + self.end].long()
        self.way_back = bundle[self.reverse]

    @cached_property
    def groups(self) -> Tensor:
        """A fact is hidden with its reverse, and with those that differ only in qualifiers."""
        first, second = self.members[:, :2].aminmax(dim=1)
        pairs = (first * self.entities + second).unique(return_inverse=True)[1]
        pairs = pairs * (int(self.relations.max()) + 1) + self.relations[:, 0]
        groups: Tensor = pairs.unique(return_inverse=True)[1]
        return groups

    def bundle(self, entity: Tensor, kind: Tensor) -> Tensor:
        return find(self._bundles, mix(entity, kind))

    def times_in(self, entity: Tensor, place: Tensor) -> Tensor:
        return self._times_filled[find(self._filled, mix(entity, place))]

    def partners(self, entity: Tensor, kind: Tensor, most: int) -> tuple[Tensor, Tensor]:
        """Some targets of each bundle along a new last axis, and which of them are real."""
        bundle, steps = self.bundle(entity, kind), torch.arange(most, device=entity.device)
        real = steps < self.bundle_size[bundle, None]
        return self.target[(self.bundle_start[bundle, None] + steps) * real], real
