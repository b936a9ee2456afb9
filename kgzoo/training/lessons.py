"""Queries with their sampled candidates, ready to be scored in one call."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from kgzoo.model.queries import Queries
from kgzoo.training.interfaces import Candidates


@dataclass(frozen=True)
class Lesson:
    queries: Queries
    candidates: Candidates
    weight: Tensor
    """What each query's loss counts for."""

    @property
    def is_per_fact(self) -> bool:
        return len(self.candidates.ids) == len(self.queries) > 1

    @property
    def shape(self) -> Hashable:
        """Equal for lessons that differ only in their number of queries."""
        return self.queries.slot, *(tensor.shape[1:] for tensor in self.tensors())

    def map(self, change: Callable[[Tensor], Tensor]) -> "Lesson":
        """Changes the tensors: those with a row for each query, then the column weights."""
        facts, weight = self.queries.facts.map(change), change(self.weight)
        candidates = Candidates(*map(change, vars(self.candidates).values()))
        return Lesson(Queries(self.queries.slot, facts), candidates, weight)

    def tensors(self) -> list[Tensor]:
        tensors: list[Tensor] = []

        def keep(tensor: Tensor) -> Tensor:
            tensors.append(tensor)
            return tensor

        self.map(keep)
        return tensors


def join_pools(lessons: Sequence[Lesson]) -> list[Lesson]:
    """Once per-fact negatives are drawn, the lessons of different pools can share a call."""
    joined, alike = [], defaultdict(list)
    for lesson in lessons:
        if lesson.queries.pool is not None and lesson.is_per_fact:
            alike[lesson.shape].append(lesson)
        else:
            joined.append(lesson)
    return joined + [_concat(group) for group in alike.values()]


def _concat(lessons: Sequence[Lesson]) -> Lesson:
    *by_row, column_weights = zip(*(lesson.tensors() for lesson in lessons), strict=True)
    # A column then stands for the mean of the pools' numbers of rivals.
    tensors = iter([*map(torch.cat, by_row), torch.stack(column_weights).mean(0)])
    return lessons[0].map(lambda _: next(tensors))
