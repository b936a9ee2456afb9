"""Entities and relations of two graphs that are the same."""

from collections import Counter
from functools import cached_property

import numpy as np
import pandas as pd

from kgzoo import KgzooError, Rows, Run
from kgzoo_quality.alignment import Aligner, Alignment
from kgzoo_quality.arrays import Floats, Ints, Mask, best_of_groups, equal_ranges, sums
from kgzoo_quality.bridging import BOTH, FIRST, SECOND, Union
from kgzoo_quality.graph import graph_of
from kgzoo_quality.links import wanted_relations
from kgzoo_quality.pairing import Matching, Side
from kgzoo_quality.relation_pairs import paired_slots
from kgzoo_quality.spellings import entity_names, words_of

FEWEST_PAIRS = 30
_MOST_SHOWN, _LEAST_AGREEMENT = 3, 0.1
# Links treat two entities, or two relations, as one above these.
_ADOPTED_CHANCE, _ADOPTED_AGREEMENT = 0.5, 0.4


class Matcher:
    def __init__(self, run: Run) -> None:
        assert run.dataset.domains is not None
        self._dataset, self._words = run.dataset, run.dataset.vocabulary
        self._membership = membership = run.dataset.domains.membership.numpy()
        entities = self._words.entities
        seconds = {entities[first]: second for second, first in entities.aliases.items()}
        right_labels = [seconds.get(index, x) for index, x in enumerate(entities.names)]
        left, right = (entity_names(self._words, x) for x in (entities.names, right_labels))
        # A pair that was given one name has it in both graphs.
        self._names = [*left, *(x or y for x, y in zip(right, left, strict=True))]
        shared = np.flatnonzero(membership == BOTH)
        self._known = Matching(shared, shared, np.ones(len(shared)))
        self._guessed = (
            self._namesakes() if len(shared) < FEWEST_PAIRS else self._known.select(shared[:0])
        )

    @property
    def has_pairs(self) -> bool:
        """Whether there are enough to learn from, known or with one name."""
        return len(self._known.left) + len(self._guessed.left) >= FEWEST_PAIRS

    def entities(self, top: int) -> pd.DataFrame:
        best, labels = self._matches, self._words.entities.names
        best = best.select(np.argsort(-best.chance, kind="stable")[:top])
        columns = {
            "domain1": [labels[index] for index in best.left],
            "domain2": [labels[index] for index in best.right],
            "probability": best.chance,
            "reason": self._reasons(best),
        }
        return pd.DataFrame(columns)

    def relations(self, top: int) -> pd.DataFrame:
        """Each relation of the first graph with the one that links the same pairs most often."""
        labels = [*self._words.relations, *self._words.roles]
        first, second, agreement, facts = self._slot_pairs()
        best = best_of_groups(first, agreement, 1)
        best = best[np.argsort(-facts[best], kind="stable")[:top]]
        columns = {
            "relation1": [labels[slot // 2] for slot in first[best]],
            "relation2": [labels[slot // 2] for slot in second[best]],
            "reversed": second[best] % 2 == 1,
            "agreement": agreement[best],
            "facts": facts[best].round().astype(int),
        }
        return pd.DataFrame(columns)

    def links(self, relation: str | None, top: int, pairs: Rows | None = None) -> pd.DataFrame:
        """With the `pairs` of relations that the user gives, or else with those inferred."""
        wanted = wanted_relations(self._words, relation)
        slots = self._inferred_slots() if pairs is None else paired_slots(pairs, self._words)
        evidence = self._alignment.evidence
        graphs = evidence.left.graph, evidence.right.graph
        adopted = self._matches.select(np.flatnonzero(self._matches.chance > _ADOPTED_CHANCE))
        union = Union(graphs, self._membership, adopted, slots)
        return union.links(self._words, wanted, self._dataset.known.triples.numpy(), top)

    def ranks(self, firsts: Ints, seconds: Ints, ties: str) -> Floats:
        """Of each first entity's own second one, among them all. A known pair has the rank 1."""
        found, count = self._alignment.candidates, len(firsts)
        found = found.select(np.flatnonzero(np.isin(found.right, seconds)))
        owner, entry = equal_ranges(found.left, firsts)
        is_own = found.right[entry] == seconds[owner]
        own = np.full(count, -1.0)
        own[owner[is_own]] = found.chance[entry[is_own]]
        better = sums(owner, found.chance[entry] > own[owner], count)
        # Those that were not even proposed all tie, in the last place.
        equal = sums(owner, (found.chance[entry] == own[owner]) & ~is_own, count)
        equal = np.where(own < 0, count - 1 - better, equal)
        return np.where(firsts == seconds, 1, 1 + better + equal / (1 if ties == "worst" else 2))

    def _inferred_slots(self) -> Ints:
        """For each relation and role, the slot that its head fills in the first graph."""
        graph = self._alignment.evidence.left.graph
        first, second, agreement, _ = self._slot_pairs()
        # A relation that both graphs use stays itself, and so does a role.
        is_open = ~np.isin(second // 2, graph.edges[:, 1]) & (agreement >= _ADOPTED_AGREEMENT)
        rows = np.flatnonzero(
            is_open & (np.maximum(first, second) < 2 * len(self._words.relations))
        )
        rows = rows[best_of_groups(second[rows] // 2, agreement[rows], 1)]
        slots = 2 * np.arange(graph.relations)
        slots[second[rows] // 2] = first[rows] + second[rows] % 2
        return slots

    def _slot_pairs(self) -> tuple[Ints, Ints, Floats, Floats]:
        """A head's slot in the first graph, a slot of the second, their agreement and support."""
        evidence = self._alignment.evidence
        table = evidence.support.tocoo()
        first, second, facts = (x[table.row % 2 == 0] for x in (table.row, table.col, table.data))
        agreement = evidence.slots[first, second].clip(max=1) if len(first) else facts
        kept = (agreement >= _LEAST_AGREEMENT) & (facts > 1)
        return first[kept].astype(int), second[kept].astype(int), agreement[kept], facts[kept]

    @cached_property
    def _matches(self) -> Matching:
        best = self._alignment.best
        return best.select(best_of_groups(best.right, best.chance, 1))

    @cached_property
    def _alignment(self) -> Alignment:
        if not self.has_pairs:
            raise KgzooError(
                f"matching needs {FEWEST_PAIRS} entities that both graphs have or that have equal "
                "names; train with --alignment or --names"
            )
        graph, _, _ = graph_of(self._dataset, "matching")
        head, relation, tail = graph.edges.T
        within = self._membership[head] & self._membership[tail]

        def is_in(domain: int) -> Mask:
            # A fact between shared entities is taken to be from the graphs that use its relation.
            is_foreign = np.isin(
                relation,
                np.setdiff1d(relation[within == BOTH ^ domain], relation[within == domain]),
            )
            return np.asarray((within & domain != 0) & ~is_foreign)

        left, right = (Side(graph.with_edges(graph.edges[is_in(x)])) for x in (FIRST, SECOND))
        names = self._names if any(self._names) else None
        return Aligner((left, right), self._known, self._guessed, names).align()

    def _namesakes(self) -> Matching:
        """The pairs whose name no other entity has."""
        by_name = []
        for domain in FIRST, SECOND:
            ids = np.flatnonzero(self._membership == domain).tolist()
            texts = [" ".join(words_of(self._names[index])) for index in ids]
            uses = Counter(texts)
            by_name.append(
                {x: index for x, index in zip(texts, ids, strict=True) if x and uses[x] == 1}
            )
        pairs = np.array(
            [(x, by_name[1][y]) for y, x in by_name[0].items() if y in by_name[1]], np.int64
        )
        left, right = pairs.reshape(-1, 2).T
        return Matching(left, right, np.ones(len(left)))

    def _reasons(self, pairs: Matching) -> list[str]:
        evidence, labels = self._alignment.evidence, self._words.entities
        owner, link, _, chance = evidence.agreements(pairs.left, pairs.right, None)
        owner, link = owner[chance > 0.5], link[chance > 0.5]
        neighbours: list[dict[str, None]] = [{} for _ in pairs.left]
        for each in np.argsort(evidence.left.sharers[link], kind="stable").tolist():
            label = labels.names[evidence.left.links.target[link[each]]]
            neighbours[owner[each]][labels.metadata.names.get(label, label)] = None
        reasons = []
        for left, right, own in zip(pairs.left, pairs.right, map(list, neighbours), strict=True):
            first, second = (set(words_of(self._names[index])) for index in (left, right))
            alike = "have the same words" if first == second else "share a word"
            more = f" and {len(own) - _MOST_SHOWN:,} more" * (len(own) > _MOST_SHOWN)
            sentences = [f"Their names {alike}."] * bool(first & second)
            sentences += [f"Both are linked to {', '.join(own[:_MOST_SHOWN])}{more}."] * bool(own)
            reasons.append(" ".join(sentences) or "They have no matched neighbour in common.")
        return reasons
