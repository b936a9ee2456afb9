"""Scores every candidate for a batch of queries, in tiles that fit the cache and the memory."""

import torch
from torch import Tensor

from kgzoo.errors import KgzooError
from kgzoo.model.model import Model
from kgzoo.model.queries import Queries
from kgzoo.registry.core_options import DEFAULT_MEMORY_MB

# Scores in a tile. On a CPU, elementwise passes are several times faster while they stay in cache.
_CPU_TILE = 2**18
_CPU_ROWS = 128
# Tiles are all of one width, a multiple of this, so that no candidate falls into a kernel's
# remainder loop, rounds differently there and fails to tie with its equal.
_ALIGNMENT = 64
_FLOAT_BYTES = 4


class CandidateScorer:
    """Half the memory holds the scores of `rows` queries, and half is for work on one tile."""

    def __init__(
        self, model: Model, queries: Queries, memory_mb: float = DEFAULT_MEMORY_MB
    ) -> None:
        self.model = model
        self.population = model.population(queries.slot)
        half = int(memory_mb * 2**20 / 2 / _FLOAT_BYTES)
        # At worst a scorer keeps a few vectors for each score.
        tile = half // (4 * model.dim)
        rows = min(len(queries), half // (2 * self.population))
        if model.device.type == "cpu":
            # Pooling the open qualifier with others does take a vector for each score.
            shrink = 8 if len(queries.facts.qualifiers) > 1 else 1
            tile = min(tile, _CPU_TILE // shrink)
            rows = min(rows, max(_CPU_ROWS // shrink, tile // self.population))
        self.rows = max(1, min(rows, tile // _ALIGNMENT))
        tiles = _ceil_div(self.population, max(_ALIGNMENT, tile // self.rows))
        width = _ceil_div(self.population, tiles * _ALIGNMENT) * _ALIGNMENT
        ids = torch.arange(_ceil_div(self.population, width) * width, device=model.device)
        self._tiles = ids.clamp(max=self.population - 1)[None].split(width, 1)
        self._scores = model.scorer.entities.weight.new_empty(self.rows, len(self._tiles), width)

    @torch.no_grad()
    def __call__(self, queries: Queries) -> Tensor:
        """`[queries, population]` for at most `rows` queries, valid until the next call."""
        queries = self.model.orient(queries)
        scores = self._scores[: len(queries)]
        for index, candidates in enumerate(self._tiles):
            scores[:, index] = self.model.score(queries, candidates)
        return scores.flatten(1)[:, : self.population]


def require_finite(scores: Tensor) -> None:
    if not scores.isfinite().all():
        raise KgzooError(
            "the model gave a NaN or infinite score, which cannot be ranked; "
            "its weights are damaged or training diverged (try a lower --learning-rate)"
        )


def _ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)
