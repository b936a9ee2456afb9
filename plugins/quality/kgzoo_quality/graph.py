"""A run's facts as edges. A qualifier is an edge from its fact's head, named by its role."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from kgzoo import Dataset, FactTable, KgzooError, entity_values
from kgzoo_quality.arrays import Counts, Floats, Ints, ranges, ratio, sums

# An entity is described by at most so many of its links, those of its rarest slots first.
MOST_LINKS = 24
_MOST_ATTRIBUTES = 3
_FEWEST_EDGES, _MOST_EDGES = 200, 5_000_000


@dataclass(frozen=True)
class Graph:
    """Each edge is two links, one from each end. Relation `r` has the slots `2r` and `2r + 1`."""

    edges: Ints  # [edges, 3], distinct
    entities: int
    relations: int
    """With the roles, which come after the main relations."""
    values: Floats
    """Each entity's own value, if it is a number or a date."""
    given_numbers: Mapping[str, Floats]

    @property
    def slots(self) -> int:
        return 2 * self.relations

    def with_edges(self, edges: Ints) -> "Graph":
        return replace(self, edges=edges)

    def key(self, edges: Ints) -> Ints:
        head, relation, tail = edges.T
        return np.asarray((head * self.relations + relation) * self.entities + tail)

    def find(self, edges: Ints) -> Ints:
        """Each one's row in this graph, or -1."""
        return self._edge_keys.find(self.key(edges))

    @cached_property
    def _edge_keys(self) -> Counts:
        return Counts(self.key(self.edges))

    @cached_property
    def links(self) -> "Links":
        return Links(self)

    @cached_property
    def adjacency(self) -> csr_array:
        """1 for each pair of entities that an edge joins, in both directions."""
        ends = self.links.source, self.links.target
        return csr_array((np.ones(len(ends[0])), ends), (self.entities, self.entities)).sign()

    @cached_property
    def attributes(self) -> list[tuple[str | int, Floats]]:
        """The most frequent ones, each by its name or relation, with every entity's value."""
        head, relation, tail = self.edges[np.isfinite(self.values[self.edges[:, 2]])].T
        found: list[tuple[str | int, Floats]] = list(self.given_numbers.items())
        for each, _ in Counter(relation.tolist()).most_common(_MOST_ATTRIBUTES):
            heads, values = head[relation == each], self.values[tail[relation == each]]
            counts = np.bincount(heads, minlength=self.entities)
            found.append((each, ratio(sums(heads, values, self.entities), counts)))
        return sorted(found, key=lambda each: np.isnan(each[1]).sum())[:_MOST_ATTRIBUTES]


class Links:
    """In order of source."""

    def __init__(self, graph: Graph) -> None:
        head, relation, tail = graph.edges.T
        source, slot = (
            np.concatenate([head, tail]),
            np.concatenate([2 * relation, 2 * relation + 1]),
        )
        self._slots, self.filled = graph.slots, Counts(source * graph.slots + slot)
        shuffled = np.random.default_rng(0).permutation(len(source))
        order = np.lexsort([shuffled, self.times_in(source, slot), source])
        self.source, self.slot = source[order], slot[order]
        self.target, self.edge = np.concatenate([tail, head])[order], order % len(head)
        self.degree = np.bincount(source, minlength=graph.entities)
        self.first = np.cumsum(self.degree) - self.degree

    def times_in(self, entity: Ints, slot: Ints) -> Ints:
        return self.filled[entity * self._slots + slot]

    def of(self, entities: Ints, most: int | None = MOST_LINKS) -> tuple[Ints, Ints]:
        """The first links of each, with its place in `entities`."""
        degrees = self.degree[entities]
        return ranges(self.first[entities], degrees.clip(max=most) if most else degrees)


def edges_of(source: Ints, slot: Ints, target: Ints) -> Ints:
    """The edges that these links belong to."""
    head, tail = np.where(slot % 2, [target, source], [source, target])
    return np.column_stack([head, slot // 2, tail])


def graph_of(dataset: Dataset, purpose: str) -> tuple[Graph, FactTable, Ints]:
    """All that the user gave as true, except a test split of their own; and each edge's fact."""
    words, main = dataset.vocabulary, len(dataset.vocabulary.relations)
    facts = dataset.facts(*dict.fromkeys(["train", "valid", *dataset.held_out]))
    triples, qualifiers = facts.triples.numpy(), facts.qualifiers.numpy()
    owners = np.repeat(np.arange(len(facts)), facts.widths.numpy())
    edges = np.concatenate(
        [triples, np.column_stack([triples[owners, 0], np.add(qualifiers, [main, 0])])]
    )
    if not _FEWEST_EDGES <= len(edges) <= _MOST_EDGES:
        raise KgzooError(
            f"{purpose} needs between {_FEWEST_EDGES} and {_MOST_EDGES:,} facts and qualifiers, "
            f"and this graph has {len(edges):,}"
        )
    labels, numbers = words.entities.names, words.entities.metadata.numbers
    uses = Counter(name for own in numbers.values() for name in own)
    given = {
        name: np.array([numbers.get(label, {}).get(name, np.nan) for label in labels])
        for name, _ in uses.most_common(_MOST_ATTRIBUTES)
    }
    values = entity_values(labels, facts.triples[:, 0]).numpy()
    graph = Graph(edges, len(labels), main + len(words.roles), values, given)
    first = np.sort(np.unique(graph.key(edges), return_index=True)[1])
    return (
        graph.with_edges(edges[first]),
        facts,
        np.concatenate([np.arange(len(facts)), owners])[first],
    )
