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
        mentions = present.flatten().nonzero()[:, 0]
        mentioned = self.members.take(mentions)
        self.degree = mentioned.bincount(minlength=entities)
        self._filled, counts = mix(mentioned, self.places.take(mentions)).unique(return_counts=True)
        self._times_filled = pad(counts, (0, 1))

        shuffled = mix(torch.arange(len(facts), device=device)).argsort(stable=True)
        present = present.index_select(0, shuffled)
        others = ~torch.eye(width + 2, dtype=torch.bool, device=device)
        place, start, end = (present[:, :, None] & present[:, None] & others).nonzero().unbind(1)
        self._index(shuffled.take(place), start, end)

    def _index(self, fact: Tensor, start: Tensor, end: Tensor) -> None:
        """Every command that asks a question waits for this, so it avoids indexing's slow `[]`."""
        width, links = self.members.shape[1], torch.arange(len(fact), device=fact.device)
        here, there = fact * width + start, fact * width + end
        source, kind = self.members.take(here), mix(self.places.take(here), self.places.take(there))
        self._bundles, bundle, sizes = mix(source, kind).unique(
            return_inverse=True, return_counts=True
        )
        owners = torch.empty_like(sizes).scatter_(0, bundle, source)
        by_size = (owners * (len(source) + 1) + sizes).argsort(stable=True)
        ordered = sizes.take(by_size)
        starts = torch.empty_like(sizes).scatter_(0, by_size, ordered.cumsum(0) - ordered)
        order = starts.take(bundle).argsort(stable=True)
        self.fact, self.start, self.end, self.kind, bundle = (
            each.index_select(0, order) for each in (fact, start, end, kind, bundle)
        )
        here, there = self.fact * width + self.start, self.fact * width + self.end
        self.target, self.arrival = self.members.take(there), self.places.take(there)
        self.share = (1 / sizes).take(bundle)
        self.link_count = source.bincount(minlength=self.entities)
        self.first_link = self.link_count.cumsum(0) - self.link_count
        # One more bundle, an empty one, stands for all that do not exist.
        self.bundle_size, self.bundle_start = pad(sizes, (0, 1)), pad(starts, (0, 1))
        by_ends = links.new_empty(self.members.numel() * width, dtype=torch.int32)
        by_ends.scatter_(0, there * width + self.start, links.int())
        self.reverse = by_ends.take(here * width + self.end).long()
        self.way_back = bundle.take(self.reverse)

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
