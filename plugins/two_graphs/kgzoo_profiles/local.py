"""Evidence that only one graph can give, about a link within it."""

import torch
from torch import Tensor, nn

from kgzoo import Blueprint, Facts, Table, Vector, expand_ranges, inner_products
from kgzoo_profiles.profiles import both_ways

# Adam moves all weights at one pace; one link can be worth several units of score.
_LINK_PACE = 10


class LocalEvidence(nn.Module):
    """DistMult on free vectors, plus the pair's other links. Across two domains it is 0."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.entities = Table(
            0.03 * torch.randn(blueprint.sizes.entities, blueprint.dim), rows="entities"
        )
        self.relations = Table(
            torch.ones(blueprint.sizes.relations, blueprint.dim), rows="relations"
        )
        self.other_links = OtherLinks(blueprint)
        domains, lone = (
            blueprint.domains,
            blueprint.train.triples.new_ones(blueprint.sizes.entities),
        )
        self.membership = nn.Buffer(
            (domains.membership if domains else lone).to(torch.uint8), persistent=False
        )

    def forward(self, facts: Facts, scores: Tensor) -> Tensor:
        """`scores` with the evidence added."""
        within = (self.membership[facts.head] & self.membership[facts.tail]).clamp_(max=1)
        if not within.any():
            return scores
        moved = Vector(self.entities(facts.head)) * Vector(self.relations(facts.relation))
        (own,) = inner_products((moved, self.entities(facts.tail)))
        return torch.addcmul(scores, own, within.to(own.dtype)).add_(self.other_links(facts))


class OtherLinks(nn.Module):
    """A learned weight for each other training fact between the same two entities.

    It finds symmetric, inverse and parallel relations. A fact is no evidence for itself.
    """

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.population, self.relations = blueprint.sizes.entities, blueprint.base_relations
        triples = blueprint.train.triples
        ends, slots, others = both_ways(triples[triples[:, 0] != triples[:, 2]], self.relations)
        pairs, order = (ends * self.population + others).sort()
        self.pairs = nn.Buffer(pairs, persistent=False)
        self.slots = nn.Buffer(slots[order], persistent=False)
        self.weights = nn.Parameter(torch.zeros(2 * self.relations, blueprint.sizes.relations))

    def forward(self, facts: Facts) -> Tensor:
        rows, width = torch.broadcast_shapes(facts.head.shape, facts.tail.shape)
        places, slots = self._links(facts.head, facts.tail)
        asked = facts.relation.expand(rows, -1)[places // width]
        picks = slots[:, None] * self.weights.shape[1] + asked
        weights = self.weights.flatten().index_select(0, picks.flatten()).view(picks.shape)
        weights = weights * (_LINK_PACE * (asked != slots[:, None]))
        return (
            weights.new_zeros(rows * width, asked.shape[1])
            .index_add_(0, places, weights)
            .view(rows, -1)
        )

    def _links(self, head: Tensor, tail: Tensor) -> tuple[Tensor, Tensor]:
        """For each training fact between a head and a tail: their place, and the head's slot."""
        flipped = len(head) == 1
        fixed, candidates = (tail[:, 0], head[0]) if flipped else (head[:, 0], tail[0])
        starts, degrees = _between(self.pairs, fixed * self.population, self.population)
        if len(head) == len(tail) or degrees.sum() > len(fixed) * len(candidates):
            places, links = expand_ranges(
                *_between(self.pairs, (head * self.population + tail).flatten(), 1)
            )
            return places, self.slots[links]
        # With shared candidates, and unless they are hubs, the fixed ends have far fewer links.
        rows, links = expand_ranges(starts, degrees)
        ascending, columns = candidates.sort()
        found, places = expand_ranges(*_between(ascending, self.pairs[links] % self.population, 1))
        slots = (self.slots[links[found]] + flipped * self.relations) % (2 * self.relations)
        return rows[found] * len(candidates) + columns[places], slots


def _between(ascending: Tensor, lows: Tensor, span: int) -> tuple[Tensor, Tensor]:
    """Where the values from each low to just below `low + span` start, and how many they are."""
    starts = torch.searchsorted(ascending, lows)
    return starts, torch.searchsorted(ascending, lows + span) - starts
