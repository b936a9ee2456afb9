"""Association rules, counted over the entities of a graph."""

import numpy as np
from scipy.sparse import csr_array

from kgzoo_quality.arrays import Counts, Floats, Ints
from kgzoo_quality.graph import Graph


class SlotRules:
    """Which slots go together, in one entity and between one pair."""

    def __init__(self, graph: Graph) -> None:
        links, slots = graph.links, graph.slots
        entity, slot = np.divmod(links.filled.keys, slots)
        times = csr_array((links.filled.counts[:-1], (entity, slot)), (graph.entities, slots))
        has = times.sign()
        self.entities = np.bincount(slot, minlength=slots)
        self.sizes = np.bincount(links.slot, minlength=slots)
        self.repeated = np.bincount(slot[links.filled.counts[:-1] > 1], minlength=slots)
        self._together = (has.T @ has).tocsr()
        self._together.setdiag(self.repeated)
        self._paths = (times.T @ times).tocsr()
        self.companions = self._paths.sum(1).clip(1)
        """For each slot: how many links the entities in it have, each time that they fill it."""
        self._pairs = Counts(links.source * graph.entities + links.target)
        pairs = self._pairs.find(links.source * graph.entities + links.target)
        self.between = csr_array((links.edge + 1, (pairs, links.slot)), (pairs.max() + 2, slots))
        """For each pair of entities and each slot: the row of its edge, plus 1."""
        self._parallel = (self.between.sign().T @ self.between.sign()).tocsr()
        self._entities = graph.entities

    def pair(self, source: Ints, target: Ints) -> Ints:
        """Each one's row of `between`. The last row is for those that are not linked."""
        return self._pairs.find(source * self._entities + target) % int(self.between.shape[0])

    def together(self, had: Ints, slot: Ints) -> Floats:
        """How many entities fill both slots, or one slot twice."""
        return _entries(self._together, had, slot)

    def parallel(self, had: Ints, slot: Ints) -> Floats:
        """How many pairs are linked through both."""
        return _entries(self._parallel, had, slot)

    def parallel_rules(self) -> tuple[Ints, Ints, Floats]:
        """Two slots, and the share of the pairs linked through the first that have the second."""
        table = self._parallel.tocoo()
        had, slot = table.row.astype(np.int64), table.col.astype(np.int64)
        return had, slot, table.data / self.sizes[had] * (had != slot)

    def paths(self, first: Ints, second: Ints) -> Floats:
        """How many paths leave their ends through these slots, and meet."""
        return _entries(self._paths, first ^ 1, second ^ 1)


def _entries(matrix: csr_array, rows: Ints, columns: Ints) -> Floats:
    return np.asarray(matrix[rows, columns], float) if len(rows) else np.zeros(0)


class LinkRules:
    """An entity with this link has that one too: films by this director have that composer.

    Without `typed`, a link is only its target, whatever its slot.
    """

    def __init__(self, graph: Graph, typed: bool) -> None:
        links = graph.links
        self._graph, self._slots = graph, graph.slots if typed else 1
        self._kinds = Counts(self._code(links.slot, links.target))
        self.kind = self.kind_of(links.slot, links.target)
        self._count = len(self._kinds.keys) + 1
        self.has = Counts(links.source * self._count + self.kind)
        _, read = links.of(np.arange(graph.entities))
        # Each distinct kind of link counts once for an entity.
        read = read[
            np.unique(links.source[read] * self._count + self.kind[read], return_index=True)[1]
        ]
        shape = graph.entities, self._count
        body = csr_array(
            (np.ones(len(read), np.int32), (self.kind[read], links.source[read])), shape[::-1]
        )
        held = csr_array(
            (np.ones(len(self.kind), np.int32), (links.source, self.kind)), shape
        ).sign()
        self.hits = (body @ held).tocsr()
        """For two kinds of link: how many entities have both."""
        self.hits.sort_indices()
        slots = csr_array(
            (np.ones(len(self.kind), np.int32), (links.source, links.slot % self._slots)),
            (graph.entities, self._slots),
        )
        self._tries = (body @ slots.sign()).tocsr()
        self._tries.sort_indices()

    def kind_of(self, slot: Ints, target: Ints) -> Ints:
        """The last kind is for links that nobody has."""
        return self._kinds.find(self._code(slot, target)) % (len(self._kinds.keys) + 1)

    def slot_and_target(self, kind: Ints) -> tuple[Ints, Ints]:
        target, slot = np.divmod(self._kinds.keys[kind], self._slots)
        return slot, target

    def tries(self, kind: Ints, slot: Ints) -> Floats:
        return _entries(self._tries, kind, slot % self._slots)

    def others(
        self, entity: Ints, slot: Ints, target: Ints, owner: Ints, link: Ints
    ) -> tuple[Floats, Floats]:
        """Of the other entities that have each `link`: how many have its owner's `slot` with that
        `target`, and how many have it with any."""
        kind = self.kind_of(slot, target)
        is_hit = self.has[entity * self._count + kind] > 0
        links = self._graph.links
        is_try = links.times_in(entity, slot) > 0 if self._slots > 1 else np.ones_like(is_hit)
        body = self.kind[link]
        hits = _entries(self.hits, body, kind[owner]) - is_hit[owner]
        return hits, self.tries(body, slot[owner]) - is_try[owner]

    def _code(self, slot: Ints, target: Ints) -> Ints:
        return target * self._slots + slot % self._slots
