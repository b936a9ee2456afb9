"""What the rest of a graph says about an edge. An edge never counts as evidence for itself."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from kgzoo_quality.arrays import Counts, Floats, Ints, blocks, maxima, ranges, ratio, sums
from kgzoo_quality.graph import Graph
from kgzoo_quality.rules import LinkRules, SlotRules

_EDGES_AT_ONCE, _MOST_STUDIED = 20_000, 200_000
# Every rule starts with so many misses, so that one lucky hit says little.
DOUBT = 2

Columns = Iterator[tuple[str, Floats | Ints]]


class Evidence:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.links, self.slots = graph, graph.links, SlotRules(graph)
        self.typed, self._untyped = LinkRules(graph, typed=True), LinkRules(graph, typed=False)
        self._totals = []
        for _, values in graph.attributes:
            has = np.isfinite(own := values[self.links.target])
            owners = self.links.source[has]
            self._totals.append([sums(owners, x, graph.entities) for x in (own[has], None)])

    def features(self, edges: Ints, hidden: Ints | None = None) -> pd.DataFrame:
        """A row for each edge. `hidden` has for each a row of the graph to leave out, or -1."""
        own = self.graph.find(edges)
        hidden = own if hidden is None else np.where(own >= 0, own, hidden)
        parts = [
            pd.DataFrame(
                dict(self._columns(edges[rows], hidden[rows], (own[rows] >= 0).astype(int))),
                dtype="float32",
            )
            for rows in blocks(max(len(edges), 1), _EDGES_AT_ONCE)
        ]
        return pd.concat(parts, ignore_index=True)

    def _columns(self, edges: Ints, hidden: Ints, exists: Ints) -> Columns:
        head, relation, tail = edges.T
        yield "relation", relation
        yield "loop", head == tail
        for end, entity, slot, other in (
            ("head", head, 2 * relation, tail),
            ("tail", tail, 2 * relation + 1, head),
        ):
            owner, link = self.links.of(entity)
            seen = self.links.edge[link] != hidden[owner]
            owner, link = owner[seen], link[seen]
            columns = [
                *self._of_counts(entity, slot, hidden),
                *self._of_slots(entity, slot, owner, link),
            ]
            # A link to the other end is direct evidence, which is counted apart.
            far = self.links.target[link] != other[owner]
            owner, link = owner[far], link[far]
            columns += self._of_rules(entity, slot, other, owner, link)
            columns += self._of_numbers(entity, slot, other, owner, link)
            yield from ((f"{end} {name}", values) for name, values in columns)
        yield from self._of_pair(edges, hidden, exists)

    def _of_counts(self, entity: Ints, slot: Ints, hidden: Ints) -> Columns:
        head, relation, tail = self.graph.edges[hidden].T
        ends = [
            ((end == entity) & (hidden >= 0), 2 * relation + side)
            for side, end in enumerate([head, tail])
        ]
        yield "degree", (degree := self.links.degree[entity] - sum(is_end for is_end, _ in ends))
        for name, each in ("opposite", slot ^ 1), ("same", slot):
            times = self.links.times_in(entity, each) - sum(x & (own == each) for x, own in ends)
            yield name, times
        yield "share", ratio(times, degree)
        fillers = self.slots.entities[slot]
        yield "usual count", ratio(self.slots.sizes[slot], fillers)
        yield "usually repeated", ratio(self.slots.repeated[slot], fillers)
        yield "fillers", fillers

    def _of_slots(self, entity: Ints, slot: Ints, owner: Ints, link: Ints) -> Columns:
        """How often the slot goes with the others that the entity fills."""
        had, count = self.links.slot[link], len(entity)
        chance = self.slots.together(had, slot[owner]) / (self.slots.entities[had] + DOUBT)
        yield "fit", ratio(sums(owner, chance, count), sums(owner, None, count))
        shares = self.slots.paths(had ^ 1, slot[owner] ^ 1) / self.slots.companions[had]
        yield "expected share", ratio(sums(owner, shares, count), sums(owner, None, count))
        yield "best fit", maxima(owner, chance, count, np.nan)
        yield "worst fit", -maxima(owner, -chance, count, np.nan)

    def _of_rules(self, entity: Ints, slot: Ints, other: Ints, owner: Ints, link: Ints) -> Columns:
        count = len(entity)
        for name, rules in ("typed", self.typed), ("untyped", self._untyped):
            hits, tries = rules.others(entity, slot, other, owner, link)
            chance = hits / (tries + DOUBT)
            yield f"{name} best", maxima(owner, chance, count)
            yield f"{name} sum", sums(owner, chance, count)
            yield (
                f"{name} mean",
                ratio(sums(owner, chance, count), sums(owner, tries / (tries + DOUBT), count)),
            )
            yield f"{name} rules", sums(owner, hits > 0, count)
            yield f"{name} support", maxima(owner, hits * chance, count)
            if rules is self.typed:
                telling = self.telling(self.links.slot[link], slot[owner])
                yield "telling best", maxima(owner, telling * chance, count)
                yield "telling sum", sums(owner, telling * chance, count)
                yield "telling tries", sums(owner, telling * tries / (tries + DOUBT), count)

    def telling(self, had: Ints, slot: Ints) -> Floats:
        """How well rules from the one slot have predicted the other, on the graph's own links."""
        keys, totals = self._record
        return np.asarray(totals[keys.find(had * self.graph.slots + slot)])

    @cached_property
    def _record(self) -> tuple[Counts, Floats]:
        links = self.links
        asked = np.arange(0, len(links.slot), 1 + len(links.slot) // _MOST_STUDIED)
        entity, slot, target = links.source[asked], links.slot[asked], links.target[asked]
        owner, link = links.of(entity)
        far = links.target[link] != target[owner]
        owner, link = owner[far], link[far]
        hits, tries = self.typed.others(entity, slot, target, owner, link)
        keys = Counts(pairs := links.slot[link] * self.graph.slots + slot[owner])
        totals = (
            sums(keys.find(pairs), x / (tries + DOUBT), len(keys.counts)) for x in (hits, tries)
        )
        return keys, next(totals) / (next(totals) + DOUBT)

    def _of_numbers(
        self, entity: Ints, slot: Ints, other: Ints, owner: Ints, link: Ints
    ) -> Columns:
        """Gaps to the mean of an attribute over the other entities that share a link."""
        count = len(entity)
        is_linked = self.slots.pair(entity, other) < self.slots.between.shape[0] - 1
        for number, ((name, values), (totals, counts)) in enumerate(
            zip(self.graph.attributes, self._totals, strict=True)
        ):
            own = values[entity]
            has, filled = np.isfinite(own), np.nan_to_num(own)
            around = ratio(totals[other] - filled * is_linked, counts[other] - (has & is_linked))
            is_value = slot == (2 * name if isinstance(name, int) else -1)
            yield f"gap {number}", np.where(is_value, np.nan, np.abs(own - around))
            neighbour = self.links.target[link]
            peers = counts[neighbour] - has[owner]
            means = ratio(totals[neighbour] - filled[owner], peers)
            used = np.isfinite(means) & is_value[owner] & np.isnan(self.graph.values[neighbour])
            means, owners = means[used], owner[used]
            expected = ratio(sums(owners, means, count), sums(owners, None, count))
            yield f"deviation {number}", self.graph.values[other] - expected
            gaps = np.abs(means - self.graph.values[other[owners]])
            yield (
                f"nearest {number}",
                -maxima(owners, -np.nan_to_num(gaps, nan=np.inf), count, np.nan),
            )

    def _of_pair(self, edges: Ints, hidden: Ints, exists: Ints) -> Columns:
        (head, relation, tail), count = edges.T, len(edges)
        owner, had, edge = self.between(head, tail)
        owner, had = owner[edge != hidden[owner]], had[edge != hidden[owner]]
        both = self.slots.parallel(had, 2 * relation[owner]) - exists[owner]
        chance = both / (self.slots.sizes[had] + DOUBT)
        yield "parallel", sums(owner, None, count)
        yield "parallel best", maxima(owner, chance, count, np.nan)
        yield "parallel worst", -maxima(owner, -chance, count, np.nan)

        owner, middle, first, second = self.meetings(head, tail)
        chance = self.path_chances(relation[owner], first, second, exists[owner])
        yield "common", sums(owner, None, count)
        yield "common weighted", sums(owner, 1 / self.links.degree[middle], count)
        yield "path best", maxima(owner, chance, count)
        yield "path sum", sums(owner, chance, count)

    def between(self, source: Ints, target: Ints) -> tuple[Ints, Ints, Ints]:
        """For each link from a source to its target: their place, its slot and its edge."""
        matrix, rows = self.slots.between, self.slots.pair(source, target)
        starts = matrix.indptr[rows].astype(np.int64)
        owner, entry = ranges(starts, matrix.indptr[rows + 1] - starts)
        return owner, matrix.indices[entry].astype(np.int64), matrix.data[entry] - 1

    def meetings(self, head: Ints, tail: Ints) -> tuple[Ints, Ints, Ints, Ints]:
        """For each common neighbour: the pair's place, the neighbour, and both ends' slots."""
        from_head = self.links.degree[head] <= self.links.degree[tail]
        near, far = np.where(from_head, head, tail), np.where(from_head, tail, head)
        owner, link = self.links.of(near)
        middle = self.links.target[link]
        is_third = (middle != head[owner]) & (middle != tail[owner])
        owner, link, middle = owner[is_third], link[is_third], middle[is_third]
        place, second, _ = self.between(far[owner], middle)
        owner, first = owner[place], self.links.slot[link[place]]
        return owner, middle[place], *np.where(from_head[owner], [first, second], [second, first])

    def path_chances(
        self, relation: Ints, first: Ints, second: Ints, own: Ints | int = 0
    ) -> Floats:
        """How often such a path goes with the relation, less the hits that are the edge's `own`."""
        keys, scale = self._path_record
        hits = scale * (keys[self._path_key(relation, first, second)] - own).clip(0)
        return np.asarray(hits / (self.slots.paths(first, second) + DOUBT))

    def path_rules(self) -> tuple[Ints, Ints, Ints, Floats]:
        """The slots of both ends, the relation, and how often such a path goes with it."""
        slots, relation = np.divmod(self._path_record[0].keys, self.graph.relations)
        first, second = np.divmod(slots, self.graph.slots)
        return first, second, relation, self.path_chances(relation, first, second)

    @cached_property
    def _path_record(self) -> tuple[Counts, int]:
        """How often each path of two links joins the ends of each relation, in one of so many."""
        every = 1 + len(self.graph.edges) // _MOST_STUDIED
        head, relation, tail = self.graph.edges[::every].T
        owner, _, first, second = self.meetings(head, tail)
        return Counts(self._path_key(relation[owner], first, second)), every

    def _path_key(self, relation: Ints, first: Ints, second: Ints) -> Ints:
        return (first * self.graph.slots + second) * self.graph.relations + relation
