"""Entities that are probably the same, learned by splitting some of the graph's own in two."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array
from scipy.special import expit
from sklearn.preprocessing import normalize

from kgzoo import Run
from kgzoo_quality.arrays import Floats, Ints, Mask, blocks, largest_products, ratio
from kgzoo_quality.boosting import FOLDS, Classifier, stacked
from kgzoo_quality.graph import Graph, graph_of
from kgzoo_quality.spellings import Spellings, entity_names, respelled

DOUBLED_SHARE = 0.01
_SPLIT_SHARE, _MOST_ROUNDS, _ENTITIES_IN_ALL_ROUNDS = 0.1, 20, 32_000
# Two records of one thing may have none of their facts in common, or most.
_OVERLAPS = 0, 0, 0, 0, 0.3, 0.8
_NEAREST, _HUB, _CONTEXT = 4, 100, 64
_DEPTH, _FITS, _SUSPECT_ODDS = 4, 3, -1
_KEPT_NEGATIVES, _MOST_SHOWN = 0.3, 3


def duplicates(run: Run, top: int) -> pd.DataFrame:
    graph, _, _ = graph_of(run.dataset, "duplicates")
    words, rng = run.dataset.vocabulary, np.random.default_rng(0)
    names = entity_names(words)
    rounds = min(max(_ENTITIES_IN_ALL_ROUNDS // graph.entities, 1), _MOST_ROUNDS)
    features, is_twin, pairs, weights = stacked(_examples(graph, names, rng) for _ in range(rounds))

    likeness = _Likeness(graph, names)
    first, second = likeness.candidates()
    found, own = likeness.features(first, second), _pair_keys(first, second)
    # The graph's own duplicates are among the negatives, so later fits omit the likeliest.
    kept = weights
    for _ in range(_FITS):
        classifier = Classifier(features, is_twin, pairs % FOLDS, kept, max_depth=_DEPTH)
        odds = classifier.log_odds(found, own % FOLDS)
        likeliest = np.argsort(-odds)[: math.ceil(DOUBLED_SHARE * graph.entities)]
        kept = weights * ~np.isin(pairs, own[likeliest[odds[likeliest] > _SUSPECT_ODDS]])
    odds += np.log(DOUBLED_SHARE / _SPLIT_SHARE)
    best = np.argsort(-odds, kind="stable")[:top]
    known, every = words.entities.metadata.names, words.entities.names
    shown = [known.get(label, label) for label in every]
    columns = {
        "label": [every[index] for index in first[best]],
        "other": [every[index] for index in second[best]],
        "probability": expit(odds[best]),
        "reason": [likeness.reason(first[x], second[x], found.iloc[x], shown) for x in best],
    }
    return pd.DataFrame(columns)


def _examples(
    graph: Graph, names: list[str], rng: np.random.Generator
) -> tuple[pd.DataFrame, Mask, Ints, Floats]:
    """Some candidates of a graph in which entities have twins: whether they are those, their keys
    in the real graph, and their weights."""
    degrees = graph.links.degree * np.isnan(graph.values)
    # An entity with more facts has had more chances to be entered twice.
    weights = np.log(degrees.clip(1))
    chosen = np.flatnonzero(
        rng.random(graph.entities) < ratio(_SPLIT_SHARE * weights, weights.mean())
    )
    twins = np.arange(graph.entities)
    twins[chosen] = graph.entities + np.arange(len(chosen))
    shares, overlaps = rng.uniform(0.2, 0.6, graph.entities), rng.choice(_OVERLAPS, graph.entities)
    ends, moved = graph.edges[:, ::2], graph.edges.copy()
    is_copied = (rng.random(ends.shape) < overlaps[ends]) & (twins[ends] != ends)
    moved[:, ::2] = np.where(is_copied | (rng.random(ends.shape) < shares[ends]), twins[ends], ends)
    originals = np.concatenate([np.arange(graph.entities), chosen])
    doubled = replace(
        graph,
        edges=np.concatenate([moved, graph.edges[is_copied.any(1)]]),
        entities=len(originals),
        values=graph.values[originals],
        given_numbers={name: own[originals] for name, own in graph.given_numbers.items()},
    )
    likeness = _Likeness(doubled, [*names, *(respelled(names[index], rng) for index in chosen)])
    first, second = likeness.candidates()
    is_twin = originals[first] == originals[second]
    kept = is_twin | (rng.random(len(first)) < _KEPT_NEGATIVES)
    first, second, is_twin = first[kept], second[kept], is_twin[kept]
    keys = _pair_keys(originals[first], originals[second])
    return (
        likeness.features(first, second),
        is_twin,
        keys,
        np.where(is_twin, 1, 1 / _KEPT_NEGATIVES),
    )


def _pair_keys(first: Ints, second: Ints) -> Ints:
    return np.asarray((np.minimum(first, second) << 32) + np.maximum(first, second))


class _Likeness:
    def __init__(self, graph: Graph, names: list[str]) -> None:
        self._graph, self._spellings = graph, Spellings(names)
        links, count = graph.links, graph.entities
        ones, degree = np.ones(len(links.slot)), links.degree.clip(1)
        self._linked = graph.adjacency
        self._slots = normalize(
            csr_array((ones, (links.source, links.slot)), (count, graph.slots)).sqrt()
        )
        rarity = diags_array(np.log(count / degree) * (degree <= _HUB))
        self._near = (self._linked @ rarity).tocsr()
        through = self._linked @ diags_array((degree <= _HUB) / np.sqrt(degree))
        self._far = largest_products(
            through, self._linked @ diags_array(1 / np.sqrt(degree)), _CONTEXT, diagonal=False
        )
        """Each entity's neighbours' neighbours, without itself."""
        self._kinds = np.asarray(self._slots.argmax(1))
        self._units = {"near": normalize(self._near), "far": normalize(self._far)}

    def candidates(self) -> tuple[Ints, Ints]:
        """Each entity with the few that are most like it in name, neighbours or theirs."""
        graph, pairs = self._graph, []
        # By structure, only entities with the same main slot are compared.
        kinds, by_kind = self._kinds, []
        for unit in (each.tocoo() for each in self._units.values()):
            columns = pd.factorize(unit.col.astype(np.int64) * graph.slots + kinds[unit.row])[0]
            by_kind.append(csr_array((unit.data, (unit.row, columns)), (len(kinds), unit.nnz + 1)))
        for vectors in self._spellings.grams, *by_kind:
            is_rare = np.bincount(vectors.indices, minlength=vectors.shape[1]) <= 5 * _HUB
            pairs.append(
                largest_products(
                    vectors, (vectors * is_rare).T.tocsr(), _NEAREST, diagonal=False
                ).nonzero()
            )
        first, second = np.sort(np.concatenate(pairs, 1).astype(np.int64), 0)
        is_thing = (graph.links.degree > 0) & np.isnan(graph.values)
        keys = np.unique((first * graph.entities + second)[is_thing[first] & is_thing[second]])
        return np.divmod(keys, graph.entities)

    def features(self, first: Ints, second: Ints) -> pd.DataFrame:
        parts = (
            dict(self._columns(first[x], second[x])) for x in blocks(max(len(first), 1), 100_000)
        )
        return pd.concat([pd.DataFrame(each, dtype="float32") for each in parts], ignore_index=True)

    def _columns(self, first: Ints, second: Ints) -> Iterator[tuple[str, Floats]]:
        yield from self._spellings.compare(first, second)
        degrees = np.sort(self._graph.links.degree[[first, second]], 0)
        yield from zip(("fewer facts", "more facts"), degrees, strict=True)
        yield "slots", (self._slots[first] * self._slots[second]).sum(1)
        for name, vectors in self._units.items():
            shared = vectors[first] * vectors[second]
            yield name, shared.sum(1)
            yield f"{name} count", np.diff(shared.indptr)
            yield f"{name} best", shared.max(1).toarray()
        yield "kind", self._kinds[first]
        yield "far weight", (self._far[first] * self._far[second]).sum(1)
        yield "linked", self._linked[first, second] if len(first) else np.zeros(0)
        for number, (_, values) in enumerate(self._graph.attributes):
            around = ratio(self._linked @ np.nan_to_num(values), self._linked @ np.isfinite(values))
            yield f"gap {number}", np.abs(values[first] - values[second])
            yield f"neighbours' gap {number}", np.abs(around[first] - around[second])

    def reason(
        self, first: int, second: int, features: "pd.Series[float]", shown: list[str]
    ) -> str:
        sentences = []
        if features["sorted words"] == 100:
            sentences.append("Their names have the same words.")
        elif features["abbreviates"] == 1:
            sentences.append("One name abbreviates the other.")
        elif features["edits"] <= 2:
            sentences.append(f"Their names differ in {features['edits']:.0f} of their letters.")
        elif features["word set"] == 100:
            sentences.append("One name has all the words of the other.")
        openings = "Both are linked to", "Both are two links from"
        for opening, vectors in zip(openings, (self._linked, self._far), strict=True):
            shared = vectors[[first]] * vectors[[second]]
            rarest = np.lexsort([self._graph.links.degree[shared.indices], -shared.data])
            if names := [shown[index] for index in shared.indices[rarest[:_MOST_SHOWN]]]:
                more = f" and {shared.nnz - len(names):,} more" * (shared.nnz > len(names))
                sentences.append(f"{opening} {', '.join(names)}{more}.")
                break
        return " ".join(sentences) or "Their names share some letters."
