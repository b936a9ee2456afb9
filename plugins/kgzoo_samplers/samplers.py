"""Per-fact, batch-shared and exhaustive negatives."""

import math

import torch
from torch import Tensor

from kgzoo import Candidates, Queries, Sampler


class Uniform(Sampler):
    """Draws with replacement from every id but the answer, which takes the first column."""

    def sample(self, queries: Queries, frequency: Tensor) -> Candidates:
        return self._draw(queries.answers, len(frequency), frequency)

    def _draw(self, answers: Tensor, population: int, frequency: Tensor) -> Candidates:
        count, rivals = self.options.negatives, population - 1
        drawn = torch.randint(rivals, (len(answers), count), device=answers.device)
        ids = torch.cat([answers, drawn + (drawn >= answers)], 1)
        return Candidates(
            ids, torch.zeros_like(answers), frequency.new_full((count + 1,), rivals / count)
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
    def sample(self, queries: Queries, frequency: Tensor) -> Candidates:
        pool, places = _pool(queries, frequency)
        return Candidates(pool[None], places, frequency.new_ones(len(pool)))


class Shared(All):
    """The other facts' answers are the hard rivals; uniform draws cover the rare ids.

    A column weighs the inverse of its chance to be in the sample, so sums over the sample estimate
    sums over all ids without bias (Horvitz–Thompson).
    """

    def sample(self, queries: Queries, frequency: Tensor) -> Candidates:
        count, pool = self.options.negatives, queries.pool
        population = len(frequency if pool is None else pool)
        if population <= count + len(queries):
            return super().sample(queries, frequency)
        drawn = torch.randint(population, (count,), device=frequency.device)
        drawn = drawn if pool is None else pool[drawn]
        others: float = len(queries) - 1
        if self.options.own_ends and queries.slot in ("head", "tail"):
            share = self.options.ends_share
            given = queries.facts.tail if queries.slot == "head" else queries.facts.head
            ends = given[: math.ceil(share * len(given)), 0]
            drawn = torch.cat([drawn, ends if pool is None else ends[torch.isin(ends, pool)]])
            others *= 1 + share  # taking an entity to be given about as often as it is the answer
        ids, columns = torch.cat([queries.answers[:, 0], drawn]).unique(return_inverse=True)
        missed = (1 - frequency[ids].double()) ** others * (1 - 1 / population) ** count
        return Candidates(
            ids[None], columns[: len(queries), None], (1 / (1 - missed)).to(frequency)
        )


def _pool(queries: Queries, frequency: Tensor) -> tuple[Tensor, Tensor]:
    """The ids to draw from, and each answer's place among them."""
    if queries.pool is None:
        return torch.arange(len(frequency), device=frequency.device), queries.answers
    return queries.pool, torch.searchsorted(queries.pool, queries.answers.contiguous())
