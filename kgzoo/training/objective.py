"""What a step minimises: the loss on its batch, and any penalties."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from kgzoo.model.facts import Facts
from kgzoo.model.interfaces import GraphScorer
from kgzoo.model.model import Model
from kgzoo.registry.settings import Settings
from kgzoo.training.compiled import CompiledDifferentiator
from kgzoo.training.curriculum import Batch, Task
from kgzoo.training.gradients import Differentiator, Gradients
from kgzoo.training.interfaces import BatchLoss, DomainRegularizer, Penalty, Sampler
from kgzoo.training.lessons import Lesson, join_pools
from kgzoo.training.state import Stateful

_STEPS_THAT_REPAY_COMPILING = 12_000


class Objective:
    def __init__(self, model: Model, settings: Settings, steps: int) -> None:
        self._model, self._epoch_facts = model, len(model.train) * (1 + model.reciprocal)
        self.sampler: Sampler = settings.create("sampler", model.train)
        self.sampler.prepare(model.with_reciprocals(model.train))
        loss = settings.create("loss", model.train)
        self._batch_loss = loss if isinstance(loss, BatchLoss) else None
        self._eager = Differentiator(model, loss)
        self.parts: dict[str, Stateful] = {"sampler": self.sampler, "loss": loss}
        self._penalty: Penalty | None = None
        if settings.uses("penalty"):
            self._penalty = self.parts["penalty"] = settings.create("penalty")
        mode = settings.train.compile
        compiles = mode == "always" or (mode == "auto" and steps >= _STEPS_THAT_REPAY_COMPILING)
        compiles &= model.scorer.traceable and not model.divided
        self._compiled = CompiledDifferentiator(self._eager) if compiles else None
        if self._compiled:
            self.parts["compiled"] = self._compiled

    def gradients(self, batch: Batch, regularizer: DomainRegularizer | None) -> list[Gradients]:
        tasks = [] if self._batch_loss else batch.tasks
        lessons = join_pools([self._lesson(task, len(batch.triples)) for task in tasks])
        self._model.borrow(_scored(batch, lessons))
        gradients = []
        if self._compiled and lessons:
            gradients, lessons = self._compiled.of_lessons(lessons), []
        if len(batch.triples) and (lessons or regularizer or self._batch_loss or self._penalty):
            gradients.append(self._eager.of(partial(self._total, batch, lessons, regularizer)))
        return gradients

    def _lesson(self, task: Task, batch_size: int) -> Lesson:
        weight = task.frequency.new_full((len(task.queries),), task.weight / batch_size)
        weight *= self.sampler.importance(task.queries)
        return Lesson(task.queries, self.sampler.sample(task.queries, task.frequency), weight)

    def _total(
        self, batch: Batch, lessons: list[Lesson], regularizer: DomainRegularizer | None
    ) -> Tensor:
        scorer, triples = self._model.scorer, batch.triples
        if isinstance(scorer, GraphScorer) and batch.visible is not None:
            scorer.read(batch.visible)
        terms = [self._eager.loss(lesson) for lesson in lessons]
        facts, share = _main_triples(batch), len(triples) / self._epoch_facts
        if self._batch_loss:
            terms.append(self._batch_loss(scorer, facts, share) / len(triples))
        if self._penalty:
            terms.append(self._penalty(scorer, facts) / len(triples))
        if regularizer:
            terms.append(regularizer.penalty(triples[:, ::2].flatten()))
        return torch.stack(terms).sum()


def _main_triples(batch: Batch) -> Facts:
    return Facts(*batch.triples.T[..., None])


def _scored(batch: Batch, lessons: list[Lesson]) -> Iterator[Facts]:
    yield _main_triples(batch)
    for lesson in lessons:
        yield lesson.queries.fill(lesson.candidates.ids)
