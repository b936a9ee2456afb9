"""Negatives that a batch, or each group of its facts, shares."""

import math

import torch
from torch import Tensor

from kgzoo import Candidates, Queries, distinct_ids, in_groups
from kgzoo_samplers.samplers import All, places_in


class Shared(All):
    """The other facts' answers are the hard negatives; uniform draws cover the rare ids.

    A column weighs the inverse of its chance to be in the sample, so sums over the sample estimate
    sums over all ids without bias (Horvitz–Thompson).
    """

    def sample(self, queries: Queries, frequency: Tensor) -> Candidates:
        count, pool, rows = self.options.negatives, queries.pool, len(queries)
        population = len(frequency if pool is None else pool)
        groups = math.ceil(rows / (self.options.group_size or rows))
        size = math.ceil(rows / groups)
        if population <= count + size:
            return super().sample(queries, frequency)
        answers = in_groups(places_in(queries.answers[:, 0], pool), groups)
        wanted = [answers, torch.randint(population, (groups, count), device=frequency.device)]
        others: float = size - 1
        if self.options.own_ends and queries.slot in ("head", "tail"):
            wanted.append(self._given_ends(queries, answers))
            # An entity is taken to be given about as often as it is the answer.
            others *= 1 + self.options.ends_share
        merge = _without_repeats if groups == 1 else _with_repeats_marked
        places, columns = merge(torch.cat(wanted, 1), population)
        ids = places if pool is None else pool[places]
        missed = (1 - frequency.take(ids).double()) ** others * (1 - 1 / population) ** count
        is_wanted = torch.zeros_like(missed).scatter_(1, columns, 1)
        answer = columns[:, :size].reshape(-1, 1)[:rows]
        if groups > 1:
            weight = (is_wanted / (1 - missed)).to(frequency)
            return Candidates(ids, answer, weight.repeat_interleave(size, 0)[:rows])
        # On a GPU, further uniform draws fill the columns that repeats would have had.
        distinct = is_wanted.sum()
        missed *= 1 - (ids.numel() - distinct) / (population - distinct).clamp(min=1)
        return Candidates(ids, answer, (1 / (1 - missed[0])).to(frequency))

    def _given_ends(self, queries: Queries, answers: Tensor) -> Tensor:
        """Their places in the pool. For an end outside it, the query's answer stands in."""
        given = queries.facts.tail if queries.slot == "head" else queries.facts.head
        taken = math.ceil(self.options.ends_share * answers.shape[1])
        ends = in_groups(given[:, 0], len(answers))[:, :taken]
        if (pool := queries.pool) is None:
            return ends
        places = places_in(ends, pool).clamp(max=len(pool) - 1)
        return places.where(pool[places] == ends, answers[:, :taken])


def _without_repeats(wanted: Tensor, population: int) -> tuple[Tensor, Tensor]:
    """The columns' ids, and the column of each of `wanted`."""
    ids, columns = distinct_ids(wanted[0], population)
    return ids[None], columns[None]


def _with_repeats_marked(wanted: Tensor, population: int) -> tuple[Tensor, Tensor]:
    """Groups need equally many columns, so repeats stay; only the first of them is named."""
    ids = wanted.sort(1).values
    return ids, torch.searchsorted(ids, wanted)
