"""The facts most likely to be wrong, learned by telling the graph's edges from altered ones."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from kgzoo import Run
from kgzoo_quality.arrays import Floats, Ints, Mask, best_of_groups, blocks
from kgzoo_quality.boosting import FOLDS, Classifier
from kgzoo_quality.candidates import Proposer
from kgzoo_quality.corruption import corrupted, with_shifted_numbers
from kgzoo_quality.evidence import Evidence
from kgzoo_quality.graph import Graph, graph_of
from kgzoo_quality.wording import Wording

WRONG_SHARE = 0.01
_MOST_STUDIED = 60_000
_ROUNDS, _DISTRUSTED_SHARE = 3, 0.02
# With no weight at all, a rare but real kind of fact would come to look impossible.
_DISTRUSTED_WEIGHT = 0.03
_MOST_RELATIONS_TRIED = 50
# A correction must be about as plausible as a usual fact.
_LEAST_ODDS_OF_A_CORRECTION = 1.0


def audit(run: Run, top: int) -> pd.DataFrame:
    graph, facts, owners = graph_of(run.dataset, "audit")
    every, rng = np.arange(len(graph.edges)), np.random.default_rng(0)
    # A wrong fact casts doubt on its neighbours, so later rounds leave the worst ones out.
    is_trusted = np.ones(len(every), bool)
    odds, rows = np.zeros(len(every)), every
    for _ in range(_ROUNDS):
        critic = _Critic(graph, is_trusted, rng)
        for part in blocks(len(rows), 200_000):
            odds[rows[part]] = critic.log_odds(graph.edges[rows[part]], rows[part])
        # On a large graph, only the doubtful edges are judged again.
        rows = np.argsort(odds, kind="stable")[: max(_MOST_STUDIED, top, len(odds) // 10)]
        is_trusted = _trusted(graph, odds, is_trusted)
    worst = best_of_groups(owners, -odds, 1)
    worst = worst[np.argsort(odds[worst], kind="stable")[:top]]

    evidence = Evidence(graph)
    place, others = _alternatives(evidence, worst)
    other_odds = critic.log_odds(others, worst[place])
    best = best_of_groups(place, other_odds, 1)
    best = best[
        other_odds[best] > np.maximum(odds[worst[place[best]]], _LEAST_ODDS_OF_A_CORRECTION)
    ]
    corrections = dict(zip(place[best].tolist(), others[best], strict=True))

    wording, edges = Wording(run.dataset.vocabulary, evidence), graph.edges[worst]
    return wording.facts(facts, owners[worst]).assign(
        probability=expit(logit(WRONG_SHARE) - odds[worst]),
        reason=wording.doubts(edges),
        correction=[wording.correction(x, corrections.get(row)) for row, x in enumerate(edges)],
    )


def _trusted(graph: Graph, odds: Floats, were_trusted: Mask) -> Mask:
    """Of two edges that contradict each other, only the less plausible one loses trust."""
    head, relation, tail = graph.edges.T
    is_low = odds < np.quantile(odds, _DISTRUSTED_SHARE)
    rows = np.flatnonzero(is_low & were_trusted)
    for groups in head * graph.relations + relation, head * graph.entities + tail:
        rows = rows[best_of_groups(groups[rows], -odds[rows], 1)]
    is_trusted = were_trusted | ~is_low
    is_trusted[rows] = False
    return is_trusted


class _Critic:
    """Cross-fitted classifiers that tell a graph's trusted edges from corrupted ones."""

    def __init__(self, graph: Graph, is_trusted: Mask, rng: np.random.Generator) -> None:
        self._folds = rng.integers(FOLDS, size=len(graph.edges))
        self._rows = np.where(is_trusted, is_trusted.cumsum() - 1, -1)
        real = rng.permutation(len(graph.edges))[:_MOST_STUDIED]
        sources = np.resize(real[is_trusted[real]], min(_MOST_STUDIED, 8 * len(real)))
        altered = corrupted(graph, sources, rng)
        graph = with_shifted_numbers(graph, sources, altered, rng)
        is_new = graph.find(altered) < 0
        sources, altered = sources[is_new], altered[is_new]
        self._evidence = evidence = Evidence(graph.with_edges(graph.edges[is_trusted]))
        # A wrong fact may have taken the place of the right one, or stand beside it.
        replaced = np.where(rng.random(len(sources)) < 0.5, self._rows[sources], -1)
        features = pd.concat(
            [evidence.features(graph.edges[real]), evidence.features(altered, replaced)]
        )
        is_real = np.arange(len(features)) < len(real)
        weights = np.where(is_real, 1, len(real) / max(len(sources), 1))
        weights[: len(real)][~is_trusted[real]] = _DISTRUSTED_WEIGHT
        self._classifier = Classifier(
            features, is_real, self._folds[np.concatenate([real, sources])], weights
        )

    def log_odds(self, edges: Ints, rows: Ints) -> Floats:
        """That edges are right, in place of these rows of the graph, which it has not learned."""
        features = self._evidence.features(edges, self._rows[rows])
        return self._classifier.log_odds(features, self._folds[rows])


def _alternatives(evidence: Evidence, rows: Ints) -> tuple[Ints, Ints]:
    """New edges that differ from these in one way, each with the place of the one it would mend."""
    graph, edges = evidence.graph, evidence.graph.edges[rows]
    columns = ["head", "relation", "tail"]
    doubted = pd.DataFrame(edges, columns=columns).reset_index(names="place")
    proposer = Proposer(evidence, np.unique(edges[:, 1]))
    proposed = pd.DataFrame(proposer.around(np.unique(edges[:, ::2])), columns=columns)
    frequent = np.argsort(-evidence.slots.sizes[::2], kind="stable")[:_MOST_RELATIONS_TRIED]
    found = pd.concat(
        [
            doubted.rename(columns={"head": "tail", "tail": "head"}),
            doubted.drop(columns="relation").merge(
                pd.DataFrame({"relation": frequent}), how="cross"
            ),
            *(doubted.drop(columns=end).merge(proposed) for end in ("head", "tail")),
        ]
    )
    place, others = found["place"].to_numpy(), found[columns].to_numpy()
    is_new = graph.find(others) < 0
    return place[is_new], others[is_new]
