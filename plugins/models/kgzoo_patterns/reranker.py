"""Walks become votes, votes become features, and a network weighs them against the scorer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor
from torch.nn.functional import normalize

from kgzoo import Blueprint, FactTable, Queries, Reason, Reranker
from kgzoo_patterns import PatternsOptions
from kgzoo_patterns.features import Shortlist
from kgzoo_patterns.graph import Graph
from kgzoo_patterns.network import Cases, RerankingNetwork
from kgzoo_patterns.places import Asked
from kgzoo_patterns.precision import PatternPrecision
from kgzoo_patterns.votes import Votes, cast_votes
from kgzoo_patterns.walks import Walker

_SLOTS = "head", "tail", "qualifier"
_WALKS_AT_ONCE = 2**17
_MOST_REASONS = 3


class Patterns(Reranker):
    def __init__(self, options: PatternsOptions, blueprint: Blueprint) -> None:
        super().__init__(options, blueprint)
        self.record = PatternPrecision()
        self.judge = RerankingNetwork(blueprint.base_relations * len(_SLOTS))

    def read(self, facts: FactTable, vectors: Tensor) -> None:
        self._graph = Graph(facts, len(vectors))
        self._vectors = normalize(vectors - vectors.mean(0))

    def study(self, questions: Iterable[tuple[Queries, Tensor, Tensor]]) -> None:
        self.record.count(trial for each in questions for trial in self._trials(*each))

    def fit(self, questions: Iterable[tuple[Queries, Tensor]]) -> None:
        parts = []
        for queries, scores in questions:
            for rows in self._chunks(queries):
                ids, cases = self._cases(queries[rows], scores[rows].log_softmax(1))
                is_answer = ids == queries.answers[rows]
                answers = is_answer.byte().argmax(1).where(is_answer.any(1), ids.shape[1])
                parts.append((cases.features.half(), cases.logs, cases.task, answers))
        *columns, answers = map(torch.cat, zip(*parts, strict=True))
        self.judge.fit(Cases(*columns), answers)

    def forward(self, queries: Queries, scores: Tensor) -> Tensor:
        scores = scores.log_softmax(1)
        for rows in self._chunks(queries):
            ids, cases = self._cases(queries[rows], logs := scores[rows])
            change = self.judge(cases)
            change -= (cases.logs + change).logsumexp(1, keepdim=True)
            logs.add_(change[:, -1:]).scatter_(1, ids, (cases.logs + change)[:, :-1])
        return scores

    def explain(self, query: Queries, known: Tensor, answers: Tensor) -> list[list[Reason]]:
        walker = self._walker(Asked.of(query))
        reasons = defaultdict(list)
        # The last shape only sums up the direct walks, and has none of its own.
        for cast, walks in zip(*cast_votes(walker, known), strict=False):
            votes = self._rates(cast) * cast.share
            chosen = (torch.isin(cast.cell, answers) & (votes > 0)).nonzero()[:, 0]
            facts = walker.facts_on(walks, cast.example[chosen])
            for answer, vote, rows in zip(
                cast.cell[chosen].tolist(), votes[chosen].tolist(), facts.tolist(), strict=True
            ):
                reasons[answer].append(Reason(vote, tuple(dict.fromkeys(rows))))
        return [_strongest(reasons[answer]) for answer in answers.tolist()]

    def _trials(
        self, queries: Queries, known: Tensor, facts: Tensor
    ) -> Iterator[tuple[Tensor, Tensor]]:
        for rows in self._chunks(queries):
            walker = self._walker(Asked.of(queries[rows]), facts[rows])
            is_answer = torch.zeros_like(known[rows]).scatter_(1, queries.answers[rows], True)
            for cast in cast_votes(walker, known[rows])[0]:
                reached = cast.voter[is_answer.view(-1).index_select(0, cast.cell)]
                yield (
                    cast.patterns,
                    cast.share.new_zeros(len(cast.patterns)).index_fill_(0, reached, 1),
                )

    def _cases(self, queries: Queries, logs: Tensor) -> tuple[Tensor, Cases]:
        asked, known = Asked.of(queries), logs == -torch.inf
        votes, walks = cast_votes(self._walker(asked), known)
        shortlist = Shortlist(
            asked, logs, votes, [*map(self._rates, votes)], self.options.shortlist
        )
        features = shortlist.features(self._graph, walks, self._vectors, known)
        others = logs.scatter(1, shortlist.ids, -torch.inf).logsumexp(1, keepdim=True)
        task = queries.facts.relation[:, 0] * len(_SLOTS) + _SLOTS.index(queries.slot)
        return shortlist.ids, Cases(features, torch.cat([shortlist.logs, others], 1), task)

    def _rates(self, votes: Votes) -> Tensor:
        rates: Tensor = self.record(votes.patterns).index_select(0, votes.voter)
        return rates

    def _walker(self, asked: Asked, hidden: Tensor | None = None) -> Walker:
        return Walker(self._graph, asked, self.options.walks, hidden)

    def _chunks(self, queries: Queries) -> list[slice]:
        step = max(1, _WALKS_AT_ONCE // max(self.options.walks, 1024))
        return [slice(first, first + step) for first in range(0, len(queries), step)]


def _strongest(reasons: list[Reason]) -> list[Reason]:
    """Several patterns may lead along the same facts, which are then shown once."""
    by_facts = {frozenset(reason.facts): reason for reason in sorted(reasons)}
    return sorted(by_facts.values(), reverse=True)[:_MOST_REASONS]
