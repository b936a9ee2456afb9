"""One training step: sample negatives, score, take the loss and its gradient, and update."""

from collections.abc import Iterator
from functools import partial

import torch
from torch import Tensor

from kgzoo.data.dataset import Dataset
from kgzoo.data.entity_types import EntityTypes
from kgzoo.errors import KgzooError
from kgzoo.model.facts import Facts
from kgzoo.model.model import Gradients, Model
from kgzoo.model.queries import Queries
from kgzoo.registry.settings import Settings
from kgzoo.training.batches import QueryBatch, TrainingBatch
from kgzoo.training.false_facts import FalseFacts
from kgzoo.training.gradients import RowGradients
from kgzoo.training.interfaces import BatchLoss, DomainRegularizer, Loss, Penalty, Sampler
from kgzoo.training.sampled_queries import SampledQueries, join_pools
from kgzoo.training.state import Stateful
from kgzoo.training.updates import Updater

OPTIMIZER_OF = "optimizer of "  # then a parameter's name, as a key of the state


class TrainingStep:
    def __init__(self, model: Model, dataset: Dataset, settings: Settings) -> None:
        self._model, self._epoch_facts = model, len(model.train) * (1 + model.reciprocal)
        self.sampler: Sampler = settings.create("sampler", model.train)
        if self.sampler.needs_types:
            self.sampler.types = EntityTypes.of(dataset.vocabulary.entities)
        self.sampler.prepare(model.with_reciprocals(model.train))
        self._loss: Loss | BatchLoss = settings.create("loss", model.train)
        if isinstance(self._loss, BatchLoss) and model.train.weights is not None:
            raise KgzooError(
                f"the loss {settings.values['loss']!r} cannot weight facts; choose another, or "
                "leave their column out with --columns ignore=NAME"
            )
        self._penalty: Penalty | None = (
            settings.create("penalty") if settings.uses("penalty") else None
        )
        false, self._false_weight = dataset.false_facts.get("train"), settings.train.false_weight
        self._false = FalseFacts(model, false) if false and self._false_weight else None
        self._differentiate, self.updater = RowGradients(model.scorer), Updater(model, settings)

    @property
    def components(self) -> dict[str, Stateful]:
        """Those whose state a checkpoint holds, by their names there."""
        optimizers = {OPTIMIZER_OF + name: x for name, x in self.updater.optimizers.items()}
        penalty = {"penalty": self._penalty} if self._penalty else {}
        return {"sampler": self.sampler, "loss": self._loss, **penalty, **optimizers}

    @property
    def traceable(self) -> bool:
        """Whether it is a function of tensors alone, which a trace can stand in for."""
        scorer, parts = self._model.scorer, self.components.values()
        is_fixed = self._model.group.size == 1 and not scorer.reads_graph
        return is_fixed and scorer.traceable and all(part.traceable for part in parts)

    def __call__(
        self, batch: TrainingBatch, regularizer: DomainRegularizer | None = None
    ) -> Tensor:
        """Returns the loss."""
        loss, gradients = self.gradients(batch, regularizer)
        self.updater.apply(self._model.combine(gradients))
        return loss

    def gradients(
        self, batch: TrainingBatch, regularizer: DomainRegularizer | None = None
    ) -> tuple[Tensor, Gradients]:
        sampled = join_pools(
            list(map(self._sample, batch.parts if isinstance(self._loss, Loss) else []))
        )
        pairs = self._false.draw(len(batch.triples)) if self._false and len(batch.triples) else None
        self._model.prepare(_scored(batch, sampled, pairs))
        return self._differentiate(partial(self._total, batch, sampled, pairs, regularizer))

    def _sample(self, part: QueryBatch) -> SampledQueries:
        weights = part.weights * self.sampler.importance(part.queries)
        return SampledQueries(
            part.queries, self.sampler.sample(part.queries, part.frequency), weights
        )

    def _total(
        self,
        batch: TrainingBatch,
        sampled: list[SampledQueries],
        pairs: Queries | None,
        regularizer: DomainRegularizer | None,
    ) -> Tensor:
        scorer, triples, terms = self._model.scorer, batch.triples, []
        if batch.visible is not None:
            scorer.read(batch.visible)
        if isinstance(self._loss, Loss):
            for part in sampled:
                scores = self._model.score(part.queries, part.candidates.ids)
                losses = self._loss(scores, part.candidates, part.queries.slot)
                terms.append((losses * part.weights).sum())
        if count := len(triples):
            facts = _main_triples(batch)
            if isinstance(self._loss, BatchLoss):
                terms.append(self._loss(scorer, facts, count / self._epoch_facts) / count)
            if self._false and pairs:
                terms.append(self._false.loss(pairs) * (self._false_weight / count))
            if self._penalty:
                terms.append(self._penalty(scorer, facts) / count)
            if regularizer:
                terms.append(regularizer.penalty(triples[:, ::2].flatten()))
        return torch.stack(terms).sum() if terms else torch.zeros((), device=triples.device)


def _main_triples(batch: TrainingBatch) -> Facts:
    return Facts(*batch.triples.T[..., None])


def _scored(
    batch: TrainingBatch, sampled: list[SampledQueries], pairs: Queries | None
) -> Iterator[Facts]:
    yield _main_triples(batch)
    if pairs:
        yield pairs.facts
    for part in sampled:
        yield part.queries.fill(part.candidates.ids)
