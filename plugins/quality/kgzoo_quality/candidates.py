"""The few missing edges that some rule proposes, so that not every possible one is scored."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from kgzoo_quality.arrays import Floats, Ints, Mask, best_of_groups, blocks, equal_ranges, sums
from kgzoo_quality.evidence import DOUBT, Evidence
from kgzoo_quality.graph import edges_of

_RULES_PER_LINK, _PER_ENTITY, _PATHS_PER_LINK = 12, 12, 8
_LEAST_CHANCE, _ENTITIES_AT_ONCE = 0.01, 4000


class Proposer:
    def __init__(
        self,
        evidence: Evidence,
        relations: Ints,
        may_link: Callable[[Ints, Ints], Mask] = np.not_equal,
    ) -> None:
        """Only edges of these `relations` are proposed, between entities that `may_link`."""
        self._evidence, self._graph, self._may_link = evidence, evidence.graph, may_link
        self._is_wanted = np.isin(np.arange(self._graph.slots) // 2, relations)

    def around(self, entities: Ints) -> Ints:
        """Distinct new edges, each with an end among the `entities`."""
        parts = blocks(max(len(entities), 1), _ENTITIES_AT_ONCE)
        edges = np.concatenate([x for rows in parts for x in self._proposals(entities[rows])])
        return np.asarray(edges[np.unique(self._graph.key(edges), return_index=True)[1]])

    def _proposals(self, entities: Ints) -> Iterator[Ints]:
        graph = self._graph
        for source, slot, target, chance in self._by_links(entities), *self._by_paths(entities):
            edges = edges_of(source, slot, target)
            head, _, tail = edges.T
            new = (graph.find(edges) < 0) & self._may_link(head, tail) & self._is_wanted[slot]
            edges, source, slot, chance = edges[new], source[new], slot[new], chance[new]
            _, first, places = np.unique(
                graph.key(edges) * 2 + slot % 2, return_index=True, return_inverse=True
            )
            # An entity more likely lacks a link of a slot that it has none of.
            lacking = 1 / (1 + graph.links.times_in(source[first], slot[first]))
            promise = sums(places, chance, len(first)) * lacking
            yield edges[first[best_of_groups(source[first], promise, _PER_ENTITY)]]

    def _by_links(self, entities: Ints) -> tuple[Ints, Ints, Ints, Floats]:
        links = self._graph.links
        _, link = links.of(entities)
        bodies, slot, target, chance = self._link_rules
        owner, rule = equal_ranges(bodies, self._evidence.typed.kind[link])
        return links.source[link[owner]], slot[rule], target[rule], chance[rule]

    @cached_property
    def _link_rules(self) -> tuple[Ints, Ints, Ints, Floats]:
        """In order of the kind of link that they start from: a slot, a target and a chance."""
        rules = self._evidence.typed
        table = rules.hits.tocoo()
        body, kind = table.row.astype(np.int64), table.col
        slot, target = rules.slot_and_target(kind)
        kept = (body != kind) & self._is_wanted[slot]
        body, slot, target, hits = body[kept], slot[kept], target[kept], table.data[kept]
        chance = hits / (rules.tries(body, slot) + DOUBT)
        chance *= self._evidence.telling(rules.slot_and_target(body)[0], slot)
        kept = np.flatnonzero(chance > _LEAST_CHANCE**2)
        best = kept[best_of_groups(body[kept], chance[kept], _RULES_PER_LINK)]
        return body[best], slot[best], target[best], chance[best]

    def _by_paths(self, entities: Ints) -> Iterator[tuple[Ints, Ints, Ints, Floats]]:
        """By the slots that go with one link, and with a path of two."""
        links, slots = self._graph.links, self._graph.slots
        _, link = links.of(entities)
        bodies, slot, chance = self._parallel_rules
        owner, rule = equal_ranges(bodies, links.slot[link])
        yield links.source[link[owner]], slot[rule], links.target[link[owner]], chance[rule]
        owner, onward = links.of(links.target[link], _PATHS_PER_LINK)
        link, (bodies, slot, chance) = link[owner], self._path_rules
        owner, rule = equal_ranges(bodies, links.slot[link] * slots + (links.slot[onward] ^ 1))
        yield links.source[link[owner]], slot[rule], links.target[onward[owner]], chance[rule]

    @cached_property
    def _parallel_rules(self) -> tuple[Ints, Ints, Floats]:
        had, slot, chance = self._evidence.slots.parallel_rules()
        return self._best(had, slot, chance)

    @cached_property
    def _path_rules(self) -> tuple[Ints, Ints, Floats]:
        first, second, relation, chance = self._evidence.path_rules()
        bodies = np.concatenate([first, second]) * self._graph.slots + np.concatenate(
            [second, first]
        )
        return self._best(
            bodies, np.concatenate([2 * relation, 2 * relation + 1]), np.tile(chance, 2)
        )

    def _best(self, body: Ints, slot: Ints, chance: Floats) -> tuple[Ints, Ints, Floats]:
        kept = np.flatnonzero((chance > _LEAST_CHANCE) & self._is_wanted[slot])
        best = kept[best_of_groups(body[kept], chance[kept], 3)]
        return body[best], slot[best], chance[best]
