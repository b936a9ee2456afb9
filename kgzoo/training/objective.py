"""What a step minimises: the loss on its batch, and any penalties."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from kgzoo.data.dataset import Dataset
from kgzoo.data.entity_types import EntityTypes
from kgzoo.errors import KgzooError
from kgzoo.model.facts import Facts
from kgzoo.model.interfaces import GraphScorer
from kgzoo.model.model import Model
from kgzoo.model.queries import Queries
from kgzoo.registry.settings import Settings
from kgzoo.training.compiled import CompiledDifferentiator
from kgzoo.training.curriculum import Batch, Task
from kgzoo.training.false_facts import FalseFacts
from kgzoo.training.gradients import Differentiator, Gradients
from kgzoo.training.interfaces import BatchLoss, DomainRegularizer, Penalty, Sampler
from kgzoo.training.lessons import Lesson, join_pools
from kgzoo.training.state import Stateful

_STEPS_THAT_REPAY_COMPILING = 12_000


class Objective:
    def __init__(self, model: Model, dataset: Dataset, settings: Settings, steps: int) -> None:
        self._model, self._epoch_facts = model, len(model.train) * (1 + model.reciprocal)
        self.sampler: Sampler = settings.create("sampler", model.train)
        if self.sampler.needs_types:
            self.sampler.types = EntityTypes.of(dataset.vocabulary.entities)
        self.sampler.prepare(model.with_reciprocals(model.train))
        loss = settings.create("loss", model.train)
        self._batch_loss = loss if isinstance(loss, BatchLoss) else None
        if self._batch_loss and model.train.weights is not None:
            raise KgzooError(
                f"the loss {settings.values['loss']!r} cannot weight facts; choose another, or "
                "leave their column out with --columns ignore=NAME"
            )
        false, self._false_weight = dataset.false_facts.get("train"), settings.train.false_weight
        self._false = FalseFacts(model, false) if false and self._false_weight else None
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
        pairs = self._false.draw(len(batch.triples)) if self._false and len(batch.triples) else None
        self._model.borrow(_scored(batch, lessons, pairs))
        gradients = []
        if self._compiled and lessons:
            gradients, lessons = self._compiled.of_lessons(lessons), []
        if len(batch.triples) and (
            lessons or pairs or regularizer or self._batch_loss or self._penalty
        ):
            gradients.append(
                self._eager.of(partial(self._total, batch, lessons, pairs, regularizer))
            )
        return gradients

    def _lesson(self, task: Task, batch_size: int) -> Lesson:
        weight = task.frequency.new_full((len(task.queries),), task.weight / batch_size)
        weight *= self.sampler.importance(task.queries)
        if task.fact_weights is not None:
            weight *= task.fact_weights
        return Lesson(task.queries, self.sampler.sample(task.queries, task.frequency), weight)

    def _total(
        self,
        batch: Batch,
        lessons: list[Lesson],
        pairs: Queries | None,
        regularizer: DomainRegularizer | None,
    ) -> Tensor:
        scorer, triples = self._model.scorer, batch.triples
        if isinstance(scorer, GraphScorer) and batch.visible is not None:
            scorer.read(batch.visible)
        terms = [self._eager.loss(lesson) for lesson in lessons]
        facts, share = _main_triples(batch), len(triples) / self._epoch_facts
        if self._batch_loss:
            terms.append(self._batch_loss(scorer, facts, share) / len(triples))
        if self._false and pairs:
            terms.append(self._false.loss(pairs) * (self._false_weight / len(triples)))
        if self._penalty:
            terms.append(self._penalty(scorer, facts) / len(triples))
        if regularizer:
            terms.append(regularizer.penalty(triples[:, ::2].flatten()))
        return torch.stack(terms).sum()


def _main_triples(batch: Batch) -> Facts:
    return Facts(*batch.triples.T[..., None])


def _scored(batch: Batch, lessons: list[Lesson], pairs: Queries | None) -> Iterator[Facts]:
    yield _main_triples(batch)
    if pairs:
        yield pairs.facts
    for lesson in lessons:
        yield lesson.queries.fill(lesson.candidates.ids)
