"""Per-fact, batch-shared and exhaustive negatives."""

import math

import torch
from torch import Tensor

from kgzoo import Candidates, Queries, Sampler, distinct_ids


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
        answers = _places(queries.answers[:, 0], pool)
        wanted = [answers, torch.randint(population, (count,), device=frequency.device)]
        others: float = len(queries) - 1
        if self.options.own_ends and queries.slot in ("head", "tail"):
            wanted.append(self._given_ends(queries, answers))
            # An entity is taken to be given about as often as it is the answer.
            others *= 1 + self.options.ends_share
        places, columns = distinct_ids(torch.cat(wanted), population)
        ids = places if pool is None else pool[places]
        missed = (1 - frequency[ids].double()) ** others * (1 - 1 / population) ** count
        # On a GPU, further uniform draws fill the columns that repeats would have had.
        distinct = missed.new_zeros(len(ids)).index_fill_(0, columns, 1).sum()
        missed *= 1 - (len(ids) - distinct) / (population - distinct).clamp(min=1)
        return Candidates(
            ids[None], columns[: len(queries), None], (1 / (1 - missed)).to(frequency)
        )

    def _given_ends(self, queries: Queries, answers: Tensor) -> Tensor:
        """Their places in the pool. For an end outside it, the query's answer stands in."""
        given = queries.facts.tail if queries.slot == "head" else queries.facts.head
        ends = given[: math.ceil(self.options.ends_share * len(given)), 0]
        if (pool := queries.pool) is None:
            return ends
        places = _places(ends, pool).clamp(max=len(pool) - 1)
        return places.where(pool[places] == ends, answers[: len(ends)])


def _pool(queries: Queries, frequency: Tensor) -> tuple[Tensor, Tensor]:
    """The ids to draw from, and each answer's place among them."""
    if queries.pool is None:
        return torch.arange(len(frequency), device=frequency.device), queries.answers
    return queries.pool, _places(queries.answers, queries.pool)


def _places(ids: Tensor, pool: Tensor | None) -> Tensor:
    return ids if pool is None else torch.searchsorted(pool, ids.contiguous())
