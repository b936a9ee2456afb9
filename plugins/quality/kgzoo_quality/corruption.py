"""Wrong edges of the kinds that real graphs have."""

from dataclasses import replace

import numpy as np

from kgzoo_quality.arrays import Ints, ratio, sums
from kgzoo_quality.graph import Graph
from kgzoo_quality.rules import SlotRules

# An end from the same slot or from any edge, another relation, or the ends swapped.
_WAYS = {"alike": 0.3, "unlike": 0.2, "relation": 0.3, "swap": 0.2}
# Most other relations are easy to tell, so this share are similar ones.
_SIMILAR_SHARE, _FLATTENING = 0.7, 0.15
# Of the edges with a number, this share instead get one that is off by some standard deviations.
_SHIFTED_SHARE, _SHIFT = 0.6, 1.5


def corrupted(graph: Graph, rows: Ints, rng: np.random.Generator) -> Ints:
    edges, count = graph.edges[rows], len(rows)
    order = np.argsort(graph.edges[:, 1], kind="stable")
    sizes = np.bincount(graph.edges[:, 1])[edges[:, 1]]
    alike = order[np.searchsorted(graph.edges[order, 1], edges[:, 1]) + rng.integers(sizes)]
    unlike = rng.integers(len(order), size=count)
    way = rng.choice(list(_WAYS), count, p=list(_WAYS.values()))
    column = np.where(way == "relation", 1, 2 * rng.integers(2, size=count))
    altered = edges.copy()
    altered[np.arange(count), column] = graph.edges[np.where(way == "alike", alike, unlike), column]
    is_similar = (way == "relation") & (rng.random(count) < _SIMILAR_SHARE)
    altered[is_similar, 1] = _similar_relations(graph, edges[is_similar, 1], rng)
    return np.where((way == "swap")[:, None], edges[:, ::-1], altered)


def _similar_relations(graph: Graph, relations: Ints, rng: np.random.Generator) -> Ints:
    """For each, another that shares heads and tails with it, if there is any."""
    together, drawn = SlotRules(graph).together, relations.copy()
    every = np.arange(graph.relations)
    for relation in np.unique(relations):
        heads, tails = (
            together(np.full_like(every, 2 * relation + x), 2 * every + x) for x in (0, 1)
        )
        if (weights := (heads * tails * (every != relation)) ** _FLATTENING).any():
            is_own = relations == relation
            drawn[is_own] = rng.choice(every, is_own.sum(), p=weights / weights.sum())
    return drawn


def with_shifted_numbers(
    graph: Graph, rows: Ints, altered: Ints, rng: np.random.Generator
) -> Graph:
    """Gives some of the `altered` edges a wrong number instead. The graph gains any new ones."""
    values, relations = graph.values[graph.edges[:, 2]], graph.edges[:, 1]
    is_number = np.isfinite(values)
    counts, means, squares = (
        sums(relations[is_number], values[is_number] ** power, graph.relations)
        for power in range(3)
    )
    spreads = np.sqrt((ratio(squares, counts) - ratio(means, counts) ** 2).clip(0))
    chosen = np.flatnonzero(is_number[rows] & (rng.random(len(rows)) < _SHIFTED_SHARE))
    rows = rows[chosen]
    shifted = values[rows] + _SHIFT * spreads[relations[rows]] * rng.standard_normal(len(rows))
    shifted = np.where(values[rows] % 1 == 0, shifted.round(), shifted)
    # A value that the graph has already keeps its entity.
    known, first = np.unique(np.concatenate([graph.values, shifted]), return_index=True)
    altered[chosen] = graph.edges[rows]
    altered[chosen, 2] = first[np.searchsorted(known, shifted)]
    unknown = np.full(len(shifted), np.nan)
    return replace(
        graph,
        entities=graph.entities + len(shifted),
        values=np.concatenate([graph.values, shifted]),
        given_numbers={x: np.concatenate([own, unknown]) for x, own in graph.given_numbers.items()},
    )
