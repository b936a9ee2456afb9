"""What two graphs say about a pair of their entities, given how the others are matched."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array
from sklearn.preprocessing import normalize

from kgzoo_quality.arrays import Counts, Floats, Ints, blocks, largest_products, ranges, sums
from kgzoo_quality.graph import Graph

_HUB, _DOUBT, _SURE = 400, 1.0, 0.5
_PAIRS_AT_ONCE = 200_000


class Matching(NamedTuple):
    """Pairs in order of `left`."""

    left: Ints
    right: Ints
    chance: Floats

    def select(self, rows: Ints) -> "Matching":
        return Matching(self.left[rows], self.right[rows], self.chance[rows])


class Side:
    """One of the graphs. Both use the ids of the run."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.links, count = graph, graph.links, graph.entities
        links = self.links
        self._order = np.argsort(keys := links.source * count + links.target, kind="stable")
        self._pairs = Counts(keys[self._order])
        self._starts = np.cumsum(self._pairs.counts) - self._pairs.counts
        self.sharers = links.times_in(links.target, links.slot ^ 1)
        """For each link: how many entities have the very same one."""
        ones, shape = np.ones(len(links.slot)), (count, count)
        self.linked = graph.adjacency
        is_narrow = self.sharers <= _HUB
        self.telling = csr_array(
            (is_narrow / np.sqrt(self.sharers), (links.source, links.target)), shape
        )
        self.telling.eliminate_zeros()
        self.slots = csr_array((ones, (links.source, links.slot)), (count, graph.slots)).sign()

    def between(self, source: Ints, target: Ints) -> tuple[Ints, Ints]:
        """Each link from a source to its target, with their place."""
        found = self._pairs.find(source * self.graph.entities + target)
        owner, entry = ranges(self._starts[found], self._pairs.counts[found])
        return owner, self._order[entry]


class Pairing:
    def __init__(self, left: Side, right: Side, matching: Matching) -> None:
        self.left, self.right, self._matching = left, right, matching
        count = left.graph.entities
        self._sizes = np.bincount(matching.left, minlength=count)
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._matched = [sums(ids, matching.chance, count).clip(max=1) for ids in matching[:2]]
        self.slots, self.support = self._corresponding_slots()
        """For a slot of each graph: how well they correspond, and in how many pairs of links."""

    def agreements(self, a: Ints, b: Ints, most: int | None) -> tuple[Ints, Ints, Ints, Floats]:
        """Links of `a` and `b` to entities that match: the pair's place, both links, the chance."""
        owner, first = self.left.links.of(a, most)
        targets = self.left.links.target[first]
        place, entry = ranges(self._starts[targets], self._sizes[targets])
        found, second = self.right.between(b[owner[place]], self._matching.right[entry])
        return owner[place[found]], first[place[found]], second, self._matching.chance[entry[found]]

    def _corresponding_slots(self) -> tuple[csr_array, csr_array]:
        sure = self._matching.select(np.flatnonzero(self._matching.chance > _SURE))
        owner, first, second, chance = self.agreements(sure.left, sure.right, None)
        slots = self.left.graph.slots
        ends = self.left.links.slot[first], self.right.links.slot[second]
        both = csr_array((chance * sure.chance[owner], ends), (slots, slots))
        totals = [
            sums(x.links.slot, own[x.links.source] * own[x.links.target], slots) + _DOUBT
            for x, own in zip((self.left, self.right), self._matched, strict=True)
        ]
        # A relation that both graphs have corresponds to itself until the facts say otherwise.
        seen = both + _DOUBT * diags_array(np.ones(slots))
        return (
            diags_array(totals[0] ** -0.5) @ seen @ diags_array(totals[1] ** -0.5)
        ).tocsr(), both

    def candidates(self, a: Ints, b: Ints, count: int) -> tuple[Ints, Ints]:
        """For each of `a`, those of `b` that share the most telling neighbours with it."""
        shape = self.left.linked.shape
        matched = csr_array((self._matching.chance, self._matching[:2]), shape)
        left = (
            diags_array((self.left.links.degree[a] + 1) ** -0.25) @ self.left.telling[a] @ matched
        )
        right = diags_array((self.right.links.degree[b] + 1) ** -0.25) @ self.right.telling[b]
        rows, columns = largest_products(left, right.T.tocsr(), count).nonzero()
        others, back = largest_products(right, left.T.tocsr(), count // 3).nonzero()
        return a[np.concatenate([rows, back])], b[np.concatenate([columns, others])]

    def features(self, a: Ints, b: Ints) -> Floats:
        expected = [
            x.linked @ own for x, own in zip((self.left, self.right), self._matched, strict=True)
        ]
        profiles = (
            normalize(self.left.slots @ (self.slots * (self.slots > 0.05))),
            normalize(self.right.slots),
        )
        parts = (
            np.column_stack(list(self._columns(a[x], b[x], expected, profiles))).astype(np.float32)
            for x in blocks(max(len(a), 1), _PAIRS_AT_ONCE)
        )
        return np.concatenate(list(parts))

    def _columns(
        self, a: Ints, b: Ints, expected: list[Floats], profiles: tuple[csr_array, csr_array]
    ) -> Iterator[Floats]:
        left, right, count = self.left, self.right, len(a)
        owner, first, second, chance = self.agreements(a, b, 64)
        alike = (
            self.slots[left.links.slot[first], right.links.slot[second]] if len(owner) else chance
        )
        sharers = np.sqrt(left.sharers[first] * right.sharers[second])
        # Several links to one neighbour are one piece of evidence.
        repeats = Counts(keys := owner * left.graph.entities + left.links.target[first])[keys]
        shared = sums(owner, chance / repeats, count)
        for weight in chance / repeats, chance * alike:
            for scale in 1, sharers**-0.5, 1 / sharers:
                yield np.sqrt(sums(owner, weight * scale, count))
        own = expected[0][a], expected[1][b]
        yield 2 * shared / np.sqrt((own[0] + 0.2) * (own[1] + 0.2))
        yield from (np.log1p((each - shared).clip(0)) for each in own)
        degrees = np.log1p([left.links.degree[a], right.links.degree[b]])
        yield from (*(degrees / 2), np.abs(degrees[0] - degrees[1]))
        yield 2 * (profiles[0][a] * profiles[1][b]).sum(1)
