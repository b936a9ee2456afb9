"""Per-fact and exhaustive negatives."""

import torch
from torch import Tensor

from kgzoo import Candidates, Queries, Sampler


class Uniform(Sampler):
    """Draws with replacement from every id but the answer, which takes the first column."""

    traceable = is_per_query = True

    def sample(self, queries: Queries, frequency: Tensor) -> Candidates:
        return self._draw(queries.answers, len(frequency), frequency)

    def _draw(self, answers: Tensor, population: int, frequency: Tensor) -> Candidates:
        count, others = self.options.negatives, population - 1
        drawn = torch.randint(others, (len(answers), count), device=answers.device)
        ids = torch.cat([answers, drawn + (drawn >= answers)], 1)
        return Candidates(
            ids, torch.zeros_like(answers), frequency.new_full((count + 1,), others / count)
        )


class InDomain(Uniform):
    """A negative from the other domain would teach that links between the two are false."""

    def sample(self, queries: Queries, frequency: Tensor) -> Candidates:
        if queries.pool is None:
            return super().sample(queries, frequency)
        pool, places = _pool(queries, frequency)
        drawn = self._draw(places, len(pool), frequency)
        return Candidates(pool[drawn.ids], drawn.answer, drawn.weight)


class All(Sampler):
    traceable = True

    def sample(self, queries: Queries, frequency: Tensor) -> Candidates:
        pool, places = _pool(queries, frequency)
        return Candidates(pool[None], places, frequency.new_ones(len(pool)))


def _pool(queries: Queries, frequency: Tensor) -> tuple[Tensor, Tensor]:
    """The ids to draw from, and each answer's place among them."""
    if queries.pool is None:
        return torch.arange(len(frequency), device=frequency.device), queries.answers
    return queries.pool, places_in(queries.answers, queries.pool)


def places_in(ids: Tensor, pool: Tensor | None) -> Tensor:
    return ids if pool is None else torch.searchsorted(pool, ids.contiguous())
