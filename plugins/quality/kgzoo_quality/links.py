"""The facts that a graph most likely lacks, learned by hiding some of those that it has."""

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression
from tqdm import tqdm

from kgzoo import Run, Vocabulary
from kgzoo_quality.arrays import Floats, Ints, Mask, blocks
from kgzoo_quality.boosting import FOLDS, Classifier, stacked
from kgzoo_quality.candidates import Proposer
from kgzoo_quality.evidence import Evidence
from kgzoo_quality.graph import Graph, graph_of
from kgzoo_quality.wording import Wording

HIDDEN_SHARE = 0.1
_MOST_ROUNDS, _EDGES_IN_ALL_ROUNDS = 8, 300_000
_MOST_STUDIED_ENTITIES = 8000
_KEPT_NEGATIVES, _SMALLEST_BIN, _SUREST = 0.25, 200, 0.95


def missing_links(run: Run, top: int, relation: str | None, progress: bool) -> pd.DataFrame:
    graph, _, _ = graph_of(run.dataset, "links")
    words, rng = run.dataset.vocabulary, np.random.default_rng(0)
    relations = wanted_relations(words, relation)
    rounds, hidden = rounds_for(graph), None if progress else True
    features, is_hidden, folds = stacked(
        _examples(graph, relations, rng)
        for _ in tqdm(range(rounds), "Learning", leave=False, disable=hidden)
    )
    classifier = Classifier(features, is_hidden, folds)
    calibration = _calibration(classifier.log_odds(features, folds), is_hidden)

    evidence = Evidence(graph)
    edges = Proposer(evidence, relations).around(np.arange(graph.entities))
    denied = [
        graph.key(x.triples.numpy()[x.widths.numpy() == 0])
        for x in run.dataset.false_facts.values()
    ]
    if denied:
        edges = edges[~np.isin(graph.key(edges), np.concatenate(denied))]
    odds = log_odds_of(edges, classifier, evidence, progress)
    best = np.argsort(-odds, kind="stable")[:top]
    studied = rounds * min(_MOST_STUDIED_ENTITIES / graph.entities, 1)
    chances = np.interp(studied * np.arange(len(best)), *calibration)
    wording = Wording(words, evidence)
    return wording.table(edges[best]).assign(
        probability=chances, reason=wording.support(edges[best])
    )


def wanted_relations(words: Vocabulary, label: str | None) -> Ints:
    return np.arange(len(words.relations)) if label is None else np.array([words.relations[label]])


def rounds_for(graph: Graph) -> int:
    """How often edges are hidden to make examples."""
    return min(max(_EDGES_IN_ALL_ROUNDS // len(graph.edges), 1), _MOST_ROUNDS)


def studied_entities(entities: Ints, rng: np.random.Generator) -> Ints:
    return rng.permutation(entities)[:_MOST_STUDIED_ENTITIES]


def log_odds_of(edges: Ints, classifier: Classifier, evidence: Evidence, progress: bool) -> Floats:
    odds, hidden = np.zeros(len(edges)), None if progress else True
    for rows in tqdm(list(blocks(len(edges), 200_000)), "Scoring", leave=False, disable=hidden):
        odds[rows] = classifier.log_odds(evidence.features(edges[rows]))
    return odds


def _examples(
    graph: Graph, relations: Ints, rng: np.random.Generator
) -> tuple[pd.DataFrame, Mask, Ints]:
    """What is proposed when some edges are hidden, and whether it is one of those."""
    evidence = Evidence(graph.with_edges(graph.edges[rng.random(len(graph.edges)) >= HIDDEN_SHARE]))
    edges = Proposer(evidence, relations).around(studied_entities(np.arange(graph.entities), rng))
    is_hidden = graph.find(edges) >= 0
    kept = is_hidden | (rng.random(len(edges)) < _KEPT_NEGATIVES)
    return evidence.features(edges[kept]), is_hidden[kept], folds_of(graph, edges[kept])


def folds_of(graph: Graph, edges: Ints) -> Ints:
    return np.asarray(pd.util.hash_array(graph.key(edges)) % FOLDS, np.int64)


def _calibration(scores: Floats, is_hidden: Mask) -> tuple[Floats, Floats]:
    """Ascending ranks among the negative examples, each with its probability.

    The negative examples stand for the whole graph's proposals. If the graph lacks as much as was
    hidden, then as many of them are true as there are positive examples of that rank.
    """
    if not len(scores):
        return np.zeros(1), np.zeros(1)
    order = np.argsort(-scores, kind="stable")
    bins = np.log2(1 + np.arange(len(order)) / _SMALLEST_BIN).astype(int)
    sizes = np.bincount(bins)
    ranks = np.cumsum(~is_hidden[order]) / _KEPT_NEGATIVES
    means, shares = (np.bincount(bins, x) / sizes for x in (ranks, is_hidden[order]))
    shares = isotonic_regression(shares, weights=sizes, increasing=False).x
    return means, (_KEPT_NEGATIVES * shares / (1 - shares).clip(1e-6)).clip(max=_SUREST)
