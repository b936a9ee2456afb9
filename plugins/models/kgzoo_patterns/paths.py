"""The default reranker. One small network weighs the scorer, patterns, paths, text and numbers."""

import logging
import math
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from kgzoo import Blueprint, FactTable, Queries, Reason, Vocabulary
from kgzoo_patterns import PathsOptions
from kgzoo_patterns.budget import subgraph_size, training_steps
from kgzoo_patterns.features import Shortlist, of_log_probabilities
from kgzoo_patterns.network import CrossFitted
from kgzoo_patterns.path_network import PathNetwork, Surroundings
from kgzoo_patterns.path_training import train_paths
from kgzoo_patterns.quantities import Quantities
from kgzoo_patterns.reranker import Listed, Patterns
from kgzoo_patterns.sentences import load_encoder
from kgzoo_patterns.subgraphs import Questions, Subgraphs, questions_of
from kgzoo_patterns.text import TextEvidence, chosen_encoder

log = logging.getLogger("kgzoo.reranking")

# Before any fitting, a whole name in a description adds this to a candidate's log-odds.
_OVERLAP_ODDS = 6
# Questions are also fitted without the scorer, as those about new entities are asked. Fewer of
# them are needed, so on a larger graph only one in each so many facts is.
_FACTS_PER_REPEAT = 40_000


class Paths(Patterns):
    inductive = cross_fits = True
    network: CrossFitted
    subgraph: Tensor
    uses_numbers: Tensor

    def __init__(self, options: PathsOptions, blueprint: Blueprint) -> None:
        super().__init__(options, blueprint)
        self._sizes = relations, roles = blueprint.base_relations, blueprint.sizes.roles
        self._labels, self.paths = blueprint.vocabulary.entities, PathNetwork(relations, roles)
        self.text = TextEvidence(options.text_encoder, self._labels, 2 * relations + roles)
        usual = subgraph_size(blueprint.train, len(self._labels))
        self._usual_steps = training_steps(blueprint.train, len(self._labels))
        self.register_buffer("subgraph", torch.tensor(options.subgraph or usual))
        self.register_buffer("uses_numbers", torch.tensor(False))

    @classmethod
    def check(cls, options: Any, vocabulary: Vocabulary) -> None:
        if name := chosen_encoder(options.text_encoder, vocabulary.entities):
            load_encoder(name)

    def new_network(self, tasks: int) -> CrossFitted:
        return CrossFitted(tasks)

    def read(self, facts: FactTable, vectors: Tensor) -> None:
        super().read(facts, vectors)
        self._vectors[self.is_new] = 0
        self._new = self.is_new.nonzero()[:, 0]
        self._around = Surroundings(self._graph, *self._sizes, int(self.subgraph))
        labels = self._labels
        self._quantities = Quantities(self._around, labels.names, labels.metadata.numbers)
        self._read_profiles()
        self.text.read()

    def fit(self, questions: Iterable[tuple[Queries, Tensor]]) -> None:
        given = self.options.path_steps
        if steps := self._usual_steps if given is None else given:
            log.info(f"Training the path network for {steps:,} steps.")
            train_paths(self.paths, self._around, steps)
        self._read_profiles()
        self.text.fit(self._around)
        self.uses_numbers.fill_(self._quantities.has_any)
        examples: list[tuple[Tensor, ...]] = []
        some = slice(None, None, math.ceil(len(self._graph.members) / _FACTS_PER_REPEAT))
        without_scorer = partial(self._cases, uses_scorer=False)
        for queries, scores in questions:
            for rows, uses_scorer in self._by_use_of_scorer(queries):
                cases_of = partial(self._cases, uses_scorer=uses_scorer)
                examples += self.examples(queries[rows], scores[rows], cases_of)
                if uses_scorer:
                    examples += self.examples(
                        queries[rows[some]], scores[rows[some]], without_scorer
                    )
        if examples:
            self.fit_network(examples)

    def forward(self, queries: Queries, scores: Tensor) -> Tensor:
        for rows, uses_scorer in self._by_use_of_scorer(queries):
            cases_of = partial(self._cases, uses_scorer=uses_scorer)
            if len(rows) == len(scores):
                return self.revised(queries, scores, cases_of)
            scores[rows] = self.revised(queries[rows], scores[rows], cases_of)
        return scores

    def explain(self, query: Queries, known: Tensor, answers: Tensor) -> list[list[Reason]]:
        """An answer that no pattern reaches gets the shortest path that the network has read."""
        reasons = super().explain(query, known, answers)
        if all(reasons) or not len(self.network.fitted):
            return reasons
        questions = questions_of(query, self._sizes[0])
        subgraphs = self._around.sampler.around(questions)
        chances = self._by_paths(questions, subgraphs, known)[0, answers].exp().tolist()
        paths = self._around.sampler.shortest_paths(questions, subgraphs)
        for own, answer, chance in zip(reasons, answers.tolist(), chances, strict=True):
            if not own and chance and (path := paths.get(answer)):
                own.append(Reason(chance, path))
        return reasons

    def _by_use_of_scorer(self, queries: Queries) -> Iterator[tuple[Tensor, bool]]:
        """The scorer knows nothing of a new entity, and little of a graph that is mostly new."""
        given = questions_of(queries, self._sizes[0]).entities
        is_new = self.is_new[given].any(1) | (2 * len(self._new) > len(self.is_new))
        for uses_scorer in True, False:
            if len(rows := (is_new != uses_scorer).nonzero()[:, 0]):
                yield rows, uses_scorer

    def _read_profiles(self) -> None:
        every_id = torch.arange(self._graph.entities, device=self._graph.degree.device)
        self._profiles = self.paths.profile(self._around, every_id[None])[0].detach()
        self._profile_directions = normalize(self._profiles - self._profiles.mean(0))

    def _by_paths(self, questions: Questions, subgraphs: Subgraphs, known: Tensor) -> Tensor:
        near, prior = self.paths(self._around, questions, subgraphs)
        is_real = subgraphs.nodes >= 0
        nodes, near = (x.where(is_real, x[:, :1]) for x in (subgraphs.nodes, near))
        scores: Tensor = (prior @ self._profiles.T).scatter_(1, nodes, near)
        return scores.masked_fill_(known, -torch.inf).log_softmax(1)

    def _by_scorer(self, scores: Tensor, by_paths: Tensor) -> Tensor:
        """New candidates keep the probability that the paths give them."""
        if not len(new := self._new):
            return scores.log_softmax(1)
        of_new = by_paths[:, new]
        left = of_new.exp().sum(1, keepdim=True).neg().clamp(min=1e-6 - 1).log1p()
        logs = scores.index_fill(1, new, -torch.inf).log_softmax(1).add_(left)
        return logs.index_copy_(1, new, of_new).nan_to_num_(-torch.inf, neginf=-torch.inf)

    def _cases(self, queries: Queries, scores: Tensor, uses_scorer: bool) -> Listed:
        questions, known = questions_of(queries, self._sizes[0]), scores == -torch.inf
        subgraphs = self._around.sampler.around(questions)
        by_paths = self._by_paths(questions, subgraphs, known)
        by_scorer = [self._by_scorer(scores, by_paths)] if uses_scorer else []
        by_text, overlaps = self.text(questions, known)
        sources = [by_paths, *by_scorer, *by_text]
        if overlaps is not None:
            by_words = overlaps[:3].square().sum(0).mul_(_OVERLAP_ODDS)
            sources.append(by_words.masked_fill_(known, -torch.inf).log_softmax(1))
        logs = by_paths
        if len(sources) > 1:
            logs = torch.stack(sources).exp_().mean(0).clamp_(min=1e-30).log_()
            logs.masked_fill_(known, -torch.inf)

        def more_features(shortlist: Shortlist) -> Iterator[Tensor]:
            ids, nothing = shortlist.ids, torch.zeros_like(shortlist.logs)
            yield from of_log_probabilities(by_paths.gather(1, ids))
            yield from (
                of_log_probabilities(by_scorer[0].gather(1, ids)) if by_scorer else [nothing] * 4
            )
            yield nothing + uses_scorer
            nodes = subgraphs.nodes.where(subgraphs.nodes >= 0, len(self.is_new))
            places = torch.searchsorted(nodes, ids).clamp_(max=nodes.shape[1] - 1)
            visits = subgraphs.visits.gather(1, places) * (nodes.gather(1, places) == ids)
            yield from (visits > 0, (visits * 1e4).log1p() / 4)
            yield from self.text.features(shortlist, self._graph, by_text, overlaps)
            if self.uses_numbers:
                yield from self._quantities.features(questions, ids, shortlist.logs)

        vectors = self._vectors if uses_scorer else self._profile_directions
        listing = sources if len(sources) > 1 else []
        return self.shortlisted(queries, logs, vectors, listing, more_features)
