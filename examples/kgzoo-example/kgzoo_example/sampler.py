import torch

from kgzoo import Candidates, Sampler


class Popular(Sampler):
    """The batch shares its answers and the draws, each once."""

    def sample(self, queries, frequency):
        pool = queries.pool
        if pool is None:
            pool = torch.arange(len(frequency), device=frequency.device)
        chances = (frequency[pool] + 1 / len(pool)) ** self.options.flattening
        drawn = pool[torch.multinomial(chances, self.options.negatives, replacement=True)]
        ids, columns = torch.cat([queries.answers[:, 0], drawn]).unique(return_inverse=True)
        return Candidates(ids[None], columns[: len(queries), None], frequency.new_ones(len(ids)))
