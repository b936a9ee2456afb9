"""The facts that a graph most likely lacks, learned by hiding some of those that it has."""

import numpy as np
import pandas as pd
from tqdm import tqdm

from kgzoo import Run
from kgzoo_quality.arrays import Ints, Mask, blocks
from kgzoo_quality.boosting import Classifier
from kgzoo_quality.candidates import Proposer
from kgzoo_quality.evidence import Evidence
from kgzoo_quality.graph import Graph, graph_of
from kgzoo_quality.wording import Wording

HIDDEN_SHARE = 0.1
_MOST_ROUNDS, _EDGES_IN_ALL_ROUNDS = 8, 300_000
_MOST_STUDIED_ENTITIES, _ENTITIES_AT_ONCE = 8000, 4000
_KEPT_NEGATIVES = 0.25


def missing_links(run: Run, top: int, relation: str | None, progress: bool) -> pd.DataFrame:
    graph, _, _ = graph_of(run.dataset, "links")
    words, rng = run.dataset.vocabulary, np.random.default_rng(0)
    relations = (
        np.arange(len(words.relations))
        if relation is None
        else np.array([words.relations[relation]])
    )
    rounds = min(max(_EDGES_IN_ALL_ROUNDS // len(graph.edges), 1), _MOST_ROUNDS)
    hidden = None if progress else True
    examples = [
        _examples(graph, relations, rng)
        for _ in tqdm(range(rounds), "Learning", leave=False, disable=hidden)
    ]
    features, labels = zip(*examples, strict=True)
    is_true = np.concatenate(labels)
    classifier = Classifier(pd.concat(features), is_true)

    evidence = Evidence(graph)
    proposer, entities = Proposer(evidence, relations), np.arange(graph.entities)
    edges = np.concatenate(
        [proposer.around(entities[rows]) for rows in blocks(len(entities), _ENTITIES_AT_ONCE)]
    )
    keys, first = np.unique(graph.key(edges), return_index=True)
    denied = [
        graph.key(x.triples.numpy()[x.widths.numpy() == 0])
        for x in run.dataset.false_facts.values()
    ]
    edges = edges[first[~np.isin(keys, np.concatenate([keys[:0], *denied]))]]
    parts = tqdm(list(blocks(len(edges), 200_000)), "Scoring", leave=False, disable=hidden)
    odds = np.concatenate([[], *(classifier.log_odds(evidence.features(edges[x])) for x in parts)])
    best = np.argsort(-odds, kind="stable")[:top]
    # If the graph lacks as much as was hidden, then as many of the examples' negatives were true as
    # there were positives. The odds are then the probability, which tanh keeps below 1.
    chances = np.tanh(np.exp(odds[best]) * _KEPT_NEGATIVES)
    wording = Wording(words, evidence)
    return wording.table(edges[best]).assign(
        probability=chances, reason=wording.support(edges[best])
    )


def _examples(graph: Graph, relations: Ints, rng: np.random.Generator) -> tuple[pd.DataFrame, Mask]:
    """What is proposed when some edges are hidden, and whether it is one of those."""
    evidence = Evidence(graph.with_edges(graph.edges[rng.random(len(graph.edges)) >= HIDDEN_SHARE]))
    edges = Proposer(evidence, relations).around(
        rng.permutation(graph.entities)[:_MOST_STUDIED_ENTITIES]
    )
    is_hidden = graph.find(edges) >= 0
    kept = is_hidden | (rng.random(len(edges)) < _KEPT_NEGATIVES)
    return evidence.features(edges[kept]), is_hidden[kept]
