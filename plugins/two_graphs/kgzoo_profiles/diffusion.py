"""Reranks the other domain's entities by how the shared entities connect them to a question."""

from collections.abc import Iterable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from kgzoo import Blueprint, FactTable, Queries, Reranker, adam_state, adam_step
from kgzoo_profiles.propagation import FEATURES, Propagation

_CELLS_AT_ONCE, _FEWEST_QUESTIONS = 2**18, 16
_FIRST_SCALE = 100.0
_SAMPLE_SIZE, _FLATNESS = 256, 0.5
_STEPS, _BATCH_SIZE, _RATE = 150, 512, 0.08
_SLOT_PENALTY = 2e-3


class Diffusion(Reranker):
    """Adds `Σ w · log(1 + scale · feature)`. Each slot's w may depart from the common one."""

    purpose = "two graphs"

    def __init__(self, options: Any, blueprint: Blueprint) -> None:
        super().__init__(options, blueprint)
        self._relations, domains = blueprint.base_relations, blueprint.domains
        lone = blueprint.train.triples.new_ones(blueprint.sizes.entities)
        self.membership = nn.Buffer(domains.membership if domains else lone, persistent=False)
        self.log_scales = nn.Parameter(torch.full((FEATURES,), _FIRST_SCALE).log())
        self.common = nn.Parameter(torch.zeros(FEATURES))
        self.by_slot = nn.Parameter(torch.zeros(2 * self._relations, FEATURES))

    def read(self, facts: FactTable, vectors: Tensor) -> None:
        self._propagation = Propagation(facts.triples, len(vectors), self._relations)

    def forward(self, queries: Queries, scores: Tensor) -> Tensor:
        for rows, given, slots in self._chunks(queries):
            features, weights = self._propagation.features(given, slots), self._weights(slots)
            gain = scores.new_zeros(scores.shape[1], len(given))
            for feature, scale, weight in zip(
                features, self.log_scales.exp(), weights.T.contiguous(), strict=True
            ):
                gain.addcmul_(torch.addcmul(scale.new_ones(()), feature, scale).log_(), weight)
            scores[rows] += gain.T * (self.membership[given, None] & self.membership == 0)
        return scores.log_softmax(1)

    def fit(self, questions: Iterable[tuple[Queries, Tensor]]) -> None:
        cases = [case for each in questions for case in self._cases(*each)]
        if not cases:
            return
        scores, features, slots = map(torch.cat, zip(*cases, strict=True))
        states = {weight: adam_state(weight) for weight in self.parameters()}
        for step in range(_STEPS):
            rows = torch.randint(len(slots), (_BATCH_SIZE,), device=slots.device)
            with torch.enable_grad():
                logs = (features[rows] * self.log_scales.exp()[:, None]).log1p()
                revised = scores[rows] + (self._weights(slots[rows])[:, None] @ logs)[:, 0]
                loss = (
                    _SLOT_PENALTY * self.by_slot.square().sum()
                    - revised.log_softmax(1)[:, 0].mean()
                )
            for weight, gradient in zip(
                states, torch.autograd.grad(loss, list(states)), strict=True
            ):
                adam_step(weight.detach(), gradient, states[weight], _RATE * (1 - step / _STEPS), 0)

    def _cases(self, queries: Queries, scores: Tensor) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Scores and features of each answer and then a sample of its rivals, and the slots."""
        for rows, given, slots in self._chunks(queries):
            features = list(self._propagation.features(given, slots))
            promise = (
                scores[rows] + torch.stack(features).mul_(_FIRST_SCALE).add_(1).log_().sum(0).T / 3
            )
            ids, log_chances = _priority_sample(promise * _FLATNESS, queries.answers[rows])
            listed = torch.stack([each.T.gather(1, ids) for each in features], 1)
            yield scores[rows].gather(1, ids) - log_chances, listed, slots

    def _weights(self, slots: Tensor) -> Tensor:
        return self.common + self.by_slot.index_select(0, slots)

    def _chunks(self, queries: Queries) -> Iterator[tuple[slice, Tensor, Tensor]]:
        if queries.slot == "qualifier":
            return
        facts, asks_head = queries.facts, queries.slot == "head"
        given = (facts.tail if asks_head else facts.head)[:, 0]
        slots = facts.relation[:, 0] + asks_head * self._relations
        step = max(_FEWEST_QUESTIONS, _CELLS_AT_ONCE // len(self.membership))
        for first in range(0, len(queries), step):
            yield (rows := slice(first, first + step)), given[rows], slots[rows]


def _priority_sample(log_weights: Tensor, answers: Tensor) -> tuple[Tensor, Tensor]:
    """Ids, the answer's first, and their chances to be drawn (Duffield et al. 2007).

    The best rivals alone would teach that whatever makes a rival look good speaks against it.
    """
    priorities = log_weights - torch.rand_like(log_weights).clamp_(min=1e-9).log_()
    size = min(_SAMPLE_SIZE, priorities.shape[1])
    top, ids = priorities.scatter_(1, answers, torch.inf).topk(size)
    log_chances = (log_weights.gather(1, ids) - top[:, -1:]).nan_to_num_(0).clamp_(-30, 0)
    log_chances[:, 0] = 0
    return ids, log_chances
