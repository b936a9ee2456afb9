"""A step's loss, and its gradient for just the rows that it looked up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from kgzoo.model.model import Model
from kgzoo.model.queries import Queries
from kgzoo.model.table import Table
from kgzoo.training.interfaces import Candidates, Loss


@dataclass(frozen=True)
class Lesson:
    """Queries with their sampled candidates, and what each query's loss counts for."""

    queries: Queries
    candidates: Candidates
    weight: Tensor


# The loss, and by the parameter's index: row ids, which may repeat, with a gradient for each.
Gradients = tuple[Tensor, dict[int, tuple[Tensor, Tensor]]]


def learned_parameters(scorer: nn.Module) -> list[tuple[nn.Parameter, Table | None]]:
    tables = {id(each.weight): each for each in scorer.modules() if isinstance(each, Table)}
    return [(each, tables.get(id(each))) for each in scorer.parameters() if each.requires_grad]


def as_matrix(tensor: Tensor) -> Tensor:
    return tensor.reshape(len(tensor) if tensor.dim() else 1, -1)


class Differentiator:
    def __init__(self, model: Model, loss: Loss) -> None:
        self._model, self._loss = model, loss
        self._parameters = learned_parameters(model.scorer)

    def of_lessons(self, lessons: Sequence[Lesson]) -> Gradients:
        return self.of(lambda: torch.stack([self._lesson_loss(each) for each in lessons]).sum())

    def of(self, compute: Callable[[], Tensor]) -> Gradients:
        """Differentiates the scalar that `compute` makes from the model."""
        lookups: list[list[tuple[Tensor, Tensor]]] = [[] for _ in self._parameters]
        try:
            self._record(lookups)
            with torch.enable_grad():
                loss = compute()
        finally:
            self._record([None] * len(lookups))
        # A parameter that is used whole, not looked up, has a gradient of its own.
        leaves = [
            [*(rows for _, rows in made), whole]
            for made, (whole, _) in zip(lookups, self._parameters, strict=True)
        ]
        found = iter(
            torch.autograd.grad(loss, [leaf for each in leaves for leaf in each], allow_unused=True)
        )
        by_parameter = {}
        for index, made in enumerate(lookups):
            parts = [
                (ids, rows.reshape(len(ids), -1))
                for (ids, _), rows in zip(made, found, strict=False)
                if rows is not None
            ]
            if (whole := next(found)) is not None:
                parts.append(
                    (torch.arange(len(as_matrix(whole)), device=whole.device), as_matrix(whole))
                )
            if parts:
                by_parameter[index] = join(parts)
        return loss.detach(), by_parameter

    def _lesson_loss(self, lesson: Lesson) -> Tensor:
        scores = self._model.score(lesson.queries, lesson.candidates.ids)
        return (self._loss(scores, lesson.candidates, lesson.queries.slot) * lesson.weight).sum()

    def _record(self, lookups: Sequence[list[tuple[Tensor, Tensor]] | None]) -> None:
        for (_, table), made in zip(self._parameters, lookups, strict=True):
            if table is not None:
                table.lookups = made


def join(parts: Sequence[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    if len(parts) == 1:
        return parts[0]
    return torch.cat([ids for ids, _ in parts]), torch.cat([rows for _, rows in parts])
