"""Per-fact, batch-shared and exhaustive negatives."""

import torch
from torch import Tensor

from kgzoo import Candidates, Queries, Sampler


class Uniform(Sampler):
    """Draws with replacement from every id but the answer, which takes the first column."""

    def sample(self, queries: Queries, frequency: Tensor) -> Candidates:
        answers, count, rivals = queries.answers, self.options.negatives, len(frequency) - 1
        drawn = torch.randint(rivals, (len(queries), count), device=answers.device)
        ids = torch.cat([answers, drawn + (drawn >= answers)], 1)
        return Candidates(
            ids, torch.zeros_like(answers), frequency.new_full((count + 1,), rivals / count)
        )


class All(Sampler):
    def sample(self, queries: Queries, frequency: Tensor) -> Candidates:
        ids = torch.arange(len(frequency), device=frequency.device)
        return Candidates(ids[None], queries.answers, torch.ones_like(frequency))


class Shared(All):
    """The other facts' answers are the hard rivals; uniform draws cover the rare ids.

    A column weighs the inverse of its chance to be in the sample, so sums over the sample estimate
    sums over all ids without bias (Horvitz–Thompson).
    """

    def sample(self, queries: Queries, frequency: Tensor) -> Candidates:
        count, population = self.options.negatives, len(frequency)
        if population <= count + len(queries):
            return super().sample(queries, frequency)
        drawn = torch.randint(population, (count,), device=frequency.device)
        ids, columns = torch.cat([queries.answers[:, 0], drawn]).unique(return_inverse=True)
        missed = (1 - frequency[ids].double()) ** (len(queries) - 1) * (1 - 1 / population) ** count
        return Candidates(
            ids[None], columns[: len(queries), None], (1 / (1 - missed)).to(frequency)
        )
