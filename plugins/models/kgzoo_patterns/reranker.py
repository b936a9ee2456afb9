"""Walks become votes, votes become features, and a network weighs them against the scorer."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

import torch
from torch import Tensor
from torch.nn.functional import normalize

from kgzoo import Blueprint, FactTable, Queries, Reason, Reranker, in_threads
from kgzoo_patterns import PatternsOptions
from kgzoo_patterns.budget import is_affordable
from kgzoo_patterns.features import FEATURES, Shortlist
from kgzoo_patterns.graph import Graph
from kgzoo_patterns.network import Cases, CrossFitted, RerankingNetwork
from kgzoo_patterns.places import Asked, mix
from kgzoo_patterns.precision import PatternPrecision
from kgzoo_patterns.votes import Votes, cast_votes
from kgzoo_patterns.walks import Walker

_SLOTS = "head", "tail", "qualifier"
_WALKS_AT_ONCE = 2**17
_MOST_REASONS = 3
_NAMES_IN_FORMATS_4_AND_5 = {"judge": "network", "record": "precision"}

# Log-probabilities of all entities, the shortlist's ids, and what the network sees of those.
Listed = tuple[Tensor, Tensor, Cases]
CasesOf = Callable[[Queries, Tensor], Listed]


class Patterns(Reranker):
    def __init__(self, options: PatternsOptions, blueprint: Blueprint) -> None:
        super().__init__(options, blueprint)
        self.precision = PatternPrecision()
        self.network = self.new_network(blueprint.base_relations * len(_SLOTS))
        self.register_load_state_dict_pre_hook(_rename_weights)  # type: ignore[no-untyped-call]

    @classmethod
    def is_affordable(cls, facts: FactTable, entities: int) -> bool:
        return is_affordable(facts, entities)

    def new_network(self, tasks: int) -> RerankingNetwork | CrossFitted:
        return RerankingNetwork(tasks, FEATURES)

    def read(self, facts: FactTable, vectors: Tensor) -> None:
        self._graph = Graph(facts, len(vectors))
        self._vectors = normalize(vectors - vectors.mean(0))

    def study(self, questions: Iterable[tuple[Queries, Tensor, Tensor]]) -> None:
        self.precision.count(trial for each in questions for trial in self._trials(*each))

    def fit(self, questions: Iterable[tuple[Queries, Tensor]]) -> None:
        self.fit_network([x for each in questions for x in self.examples(*each, self.cases)])

    def forward(self, queries: Queries, scores: Tensor) -> Tensor:
        return self.revised(queries, scores, self.cases)

    def revised(self, queries: Queries, scores: Tensor, cases_of: CasesOf) -> Tensor:
        for rows in self._chunks(queries):
            logs, ids, cases = cases_of(queries[rows], scores[rows])
            change = self.network(cases)
            change -= (cases.logs + change).logsumexp(1, keepdim=True)
            torch.add(logs, change[:, -1:], out=scores[rows])
            scores[rows].scatter_(1, ids, (cases.logs + change)[:, :-1])
        return scores

    def examples(
        self, queries: Queries, scores: Tensor, cases_of: CasesOf
    ) -> list[tuple[Tensor, ...]]:
        """The columns of cases, and last each answer's place in its shortlist."""

        def example(rows: slice) -> tuple[Tensor, ...]:
            _, ids, cases = cases_of(queries[rows], scores[rows])
            is_answer = ids == queries.answers[rows]
            answers = is_answer.byte().argmax(1).where(is_answer.any(1), ids.shape[1])
            return cases.features.half(), *cases[1:], answers

        return in_threads(example, self._chunks(queries), scores.device)

    def fit_network(self, examples: list[tuple[Tensor, ...]]) -> None:
        *columns, answers = map(torch.cat, zip(*examples, strict=True))
        examples.clear()
        self.network.fit(Cases(*columns), answers)

    def cases(self, queries: Queries, scores: Tensor) -> Listed:
        return self.shortlisted(queries, scores.log_softmax(1), self._vectors)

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
        def trials(rows: slice) -> list[tuple[Tensor, Tensor]]:
            walker = self._walker(Asked.of(queries[rows]), facts[rows])
            is_answer = torch.zeros_like(known[rows]).scatter_(1, queries.answers[rows], True)
            found = []
            for cast in cast_votes(walker, known[rows])[0]:
                reached = cast.voter[is_answer.view(-1).index_select(0, cast.cell)]
                hits = cast.share.new_zeros(len(cast.patterns)).index_fill_(0, reached, 1)
                found.append((cast.patterns, hits))
            return found

        return chain.from_iterable(in_threads(trials, self._chunks(queries), known.device))

    def shortlisted(
        self,
        queries: Queries,
        logs: Tensor,
        vectors: Tensor,
        sources: Sequence[Tensor] = (),
        more_features: Callable[[Shortlist], Iterable[Tensor]] = lambda _: (),
    ) -> Listed:
        asked, known = Asked.of(queries), logs == -torch.inf
        votes, walks = cast_votes(self._walker(asked), known)
        rates = [*map(self._rates, votes)]
        shortlist = Shortlist(asked, logs, votes, rates, self.options.shortlist, sources)
        columns = *shortlist.features(self._graph, walks, vectors, known), *more_features(shortlist)
        features = torch.stack([column.to(logs) for column in columns], 2)
        others = logs.scatter(1, shortlist.ids, -torch.inf).logsumexp(1, keepdim=True)
        task = queries.facts.relation[:, 0] * len(_SLOTS) + _SLOTS.index(queries.slot)
        question = mix(asked.entities, asked.kinds).sum(1)
        return (
            logs,
            shortlist.ids,
            Cases(features, torch.cat([shortlist.logs, others], 1), task, question),
        )

    def _rates(self, votes: Votes) -> Tensor:
        rates: Tensor = self.precision(votes.patterns).index_select(0, votes.voter)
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


def _rename_weights(_: Patterns, state: dict[str, Tensor], prefix: str, *__: object) -> None:
    for name in list(state):
        part, dot, rest = name.removeprefix(prefix).partition(".")
        state[prefix + _NAMES_IN_FORMATS_4_AND_5.get(part, part) + dot + rest] = state.pop(name)
