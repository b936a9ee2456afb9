"""Links between two graphs that have entities in common."""

import numpy as np
import pandas as pd
from scipy.special import expit

from kgzoo import Vocabulary
from kgzoo_quality.arrays import Floats, Ints, Mask
from kgzoo_quality.boosting import Classifier, stacked
from kgzoo_quality.candidates import Proposer
from kgzoo_quality.evidence import Evidence
from kgzoo_quality.graph import Graph, edges_of
from kgzoo_quality.links import folds_of, log_odds_of, rounds_for, studied_entities
from kgzoo_quality.pairing import Matching
from kgzoo_quality.wording import Wording

FIRST, SECOND, BOTH = 1, 2, 3


class Union:
    """Both graphs as one, in which matched entities and relations have the first graph's ids."""

    def __init__(
        self, graphs: tuple[Graph, Graph], membership: Ints, matches: Matching, slots: Ints
    ) -> None:
        """`slots` has, for each relation, its head's slot in the union."""
        self._graphs, self._membership, self._slots = graphs, membership, slots
        count = len(membership)
        self._merged, self._partner = np.arange(count), np.arange(count)
        self._merged[matches.right] = self._partner[matches.right] = matches.left
        self._partner[matches.left] = matches.right
        self._chance = np.zeros(count)
        self._chance[matches.left] = self._chance[matches.right] = matches.chance
        edges = np.concatenate([self._in_union(graph.edges) for graph in graphs])
        self._graph = graphs[0].with_edges(np.unique(edges, axis=0))
        self._sides = np.where(self._chance > 0, BOTH, membership)

    def links(self, words: Vocabulary, relations: Ints, known: Ints, top: int) -> pd.DataFrame:
        """None of the `known` triples between the graphs, true or false, is listed."""
        known = known[_crosses(self._membership, *known.T[::2])]
        evidence = Evidence(self._graph)
        wording, taken = Wording(words, evidence), self._graph.key(self._in_union(known))

        def best(edges: Ints, chances: Floats) -> Ints:
            is_new = ~np.isin(self._graph.key(self._in_union(edges)), taken)
            rows = np.flatnonzero(is_new & np.isin(edges[:, 1], relations))
            return np.asarray(rows[np.argsort(-chances[rows], kind="stable")[:top]])

        facts, carried, sure = self._carried_over()
        guessed, likely = self._predicted(evidence, np.unique(self._slots[relations] // 2))
        first, second = best(carried, sure), best(guessed, likely)
        table = wording.table(np.concatenate([carried[first], guessed[second]])).assign(
            probability=np.concatenate([sure[first], likely[second]]),
            reason=[
                *wording.carried_over(facts[first], carried[first]),
                *wording.support(guessed[second]),
            ],
        )
        return table.sort_values("probability", ascending=False, kind="stable", ignore_index=True)[
            :top
        ]

    def _in_union(self, edges: Ints) -> Ints:
        head, relation, tail = edges.T
        return edges_of(self._merged[head], self._slots[relation], self._merged[tail])

    def _carried_over(self) -> tuple[Ints, Ints, Floats]:
        """The facts that one graph alone has; each with its surest match put in; that chance."""
        facts = np.concatenate([graph.edges for graph in self._graphs])
        _, group, sizes = np.unique(
            self._graph.key(self._in_union(facts)), return_inverse=True, return_counts=True
        )
        ends = facts[:, ::2]
        is_private = (self._membership[ends] != BOTH).all(1) & (ends[:, 0] != ends[:, 1])
        facts = facts[(sizes[group] == 1) & is_private & (self._chance[ends].max(1) > 0)]
        rows, end = np.arange(len(facts)), 2 * self._chance[facts[:, ::2]].argmax(1)
        links = facts.copy()
        links[rows, end] = self._partner[facts[rows, end]]
        return facts, links, self._chance[facts[rows, end]]

    def _predicted(self, evidence: Evidence, relations: Ints) -> tuple[Ints, Floats]:
        rng = np.random.default_rng(0)
        examples = [self._examples(relations, rng) for _ in range(rounds_for(self._graph))]
        classifier = Classifier(*stacked(examples))
        proposer = Proposer(evidence, relations, lambda a, b: _crosses(self._sides, a, b))
        edges = proposer.around(np.flatnonzero(self._sides != BOTH))
        return edges, expit(log_odds_of(edges, classifier, evidence, progress=False))

    def _examples(
        self, relations: Ints, rng: np.random.Generator
    ) -> tuple[pd.DataFrame, Mask, Ints]:
        """Each graph's own entities are cut in two, and all the edges across the cut are hidden."""
        graph, sides = self._graph, self._sides
        halves = np.where(sides == BOTH, BOTH, rng.integers(FIRST, BOTH, len(sides)))
        evidence = Evidence(graph.with_edges(graph.edges[~_crosses(halves, *graph.edges.T[::2])]))
        proposer = Proposer(
            evidence, relations, lambda a, b: _crosses(halves, a, b) & (sides[a] == sides[b])
        )
        edges = proposer.around(studied_entities(np.flatnonzero(sides != BOTH), rng))
        return evidence.features(edges), graph.find(edges) >= 0, folds_of(graph, edges)


def _crosses(sides: Ints, first: Ints, second: Ints) -> Mask:
    return np.asarray(sides[first] & sides[second] == 0)
