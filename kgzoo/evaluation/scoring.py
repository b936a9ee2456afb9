"""Scores every candidate for a batch of queries, in tiles that fit the cache and the memory."""

import math
from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor

from kgzoo.data.fact_table import RELATION, FactTable
from kgzoo.errors import Diverged, KgzooError
from kgzoo.model.model import Model
from kgzoo.model.queries import Queries, open_slot
from kgzoo.model.reranking import of_known
from kgzoo.registry.core_options import DEFAULT_MEMORY_MB

# On a CPU, a tile of this many scores and rows stays in cache, yet repays the cost of a call.
_CPU_TILE = 2**19
_EFFICIENT_ROWS = 256
_CPU_CANDIDATE_NUMBERS = 2**21
# A call's tiles have one width, a multiple of this, so that no candidate falls into a kernel's
# remainder loop, rounds differently there and fails to tie with its equal.
_ALIGNMENT = 192
_FLOAT_BYTES = 4
# The numbers held for each score, and for any other scorer the vectors.
_LIGHT_FLOATS, _FACTORISED_FLOATS, _TENSORS_AT_ONCE = 8, 16, 4
_VECTORS_PER_QUALIFIER = 8
_NUMBERS_AT_ONCE = 2**22


class CandidateScorer:
    """A quarter of the memory is for the scores of `rows` queries, the rest for work on a tile."""

    def __init__(
        self, model: Model, queries: Queries, memory_mb: float = DEFAULT_MEMORY_MB
    ) -> None:
        self._model = model
        is_new = model.is_new
        if (
            queries.slot == "relation"
            and is_new is not None
            and is_new[queries.facts.entities()].any()
        ):
            raise KgzooError(
                "a new entity can be asked about for a head, a tail or a qualifier, but not for a "
                "relation; train --continue gives it a vector"
            )
        self._reranking = None if queries.slot == "relation" else model.reranking
        every_id = torch.arange(model.population(queries.slot), device=model.device)
        self._every_id = every_id
        self.ids = every_id if queries.pool is None else queries.pool
        population = len(self.ids)
        self.columns = every_id
        """Each id's place among the candidates, or -1."""
        if queries.pool is not None:
            self.columns = torch.full_like(every_id, -1)
            self.columns.index_copy_(0, self.ids, every_id[:population])
        quarter = int(memory_mb * 2**20 / _FLOAT_BYTES / 4)
        # A candidate may cost a vector, or a number for each relation slot.
        self._widest = quarter // max(model.dim, 2 * model.sizes.relations)
        light = model.scorer.is_bilinear and queries.slot in ("head", "tail")
        # Pooling the open qualifier with others takes a vector for each score.
        factor = 2 if light else 1 / 8 if len(queries.facts.qualifiers) > 1 else 1
        wanted = int(_CPU_TILE * factor) if model.device.type == "cpu" else 3 * quarter
        floats = _LIGHT_FLOATS if light else _TENSORS_AT_ONCE * model.dim
        if model.scorer.is_factorised and queries.slot in ("head", "tail") and not light:
            floats = _FACTORISED_FLOATS
        self._tile = min(3 * quarter // floats, wanted)
        self.most_held = quarter // 2
        """The most scores that may be kept at once."""
        held = self.most_held // len(every_id if self._reranking else self.ids)
        efficient = max(held, _EFFICIENT_ROWS)
        if model.device.type == "cpu":
            self._widest = min(self._widest, _CPU_CANDIDATE_NUMBERS // model.dim)
            efficient = max(int(_EFFICIENT_ROWS * factor), self._tile // population)
        qualifiers = sum(block.role.shape[2] for block in queries.facts.qualifiers)
        affordable = quarter // (_VECTORS_PER_QUALIFIER * model.dim * max(1, qualifiers))
        efficient = max(1, min(efficient, self._tile // _ALIGNMENT, affordable))
        self.rows = max(1, min(held, efficient))
        self.tile_rows = self.rows if self._reranking else efficient
        """Queries to score at once, if their scores are dropped tile by tile."""

    def chunks(self, queries: Queries) -> Iterator[tuple[slice, Queries]]:
        for first in range(0, len(queries), self.rows):
            yield (rows := slice(first, first + self.rows)), queries[rows]

    def scores(self, queries: Queries) -> Tensor:
        """`[B, candidates]`, for at most `rows` queries."""
        return require_finite(torch.cat(list(self.tiles(queries, self.ids)), 1))

    def tiles(self, queries: Queries, ids: Tensor, one_relation: bool = False) -> Iterator[Tensor]:
        """The scores of `ids` for at most `tile_rows` queries, some columns at a time."""
        if self._reranking is None:
            return self._plain_tiles(queries, ids, one_relation)
        # A reranked score depends on all the candidates, whichever of them are asked for.
        scores = torch.cat(list(self._plain_tiles(queries, self._every_id, one_relation)), 1)
        scores = self._reranking.revise(queries, require_finite(scores))
        return iter([scores.gather(1, ids.expand(len(scores), -1))])

    def _plain_tiles(self, queries: Queries, ids: Tensor, one_relation: bool) -> Iterator[Tensor]:
        queries = self._model.orient(queries)
        if one_relation:
            shared = replace(queries.facts, relation=queries.facts.relation[:1])
            queries = Queries(queries.slot, shared)
        widest = max(1, min(self._tile // len(queries), self._widest) // _ALIGNMENT) * _ALIGNMENT
        count = math.ceil(len(ids) / widest)
        width = math.ceil(len(ids) / (count * _ALIGNMENT)) * _ALIGNMENT
        padded = torch.cat([ids, ids[-1:].expand(-len(ids) % width)])
        for start in range(0, len(ids), width):
            scores = self._model.score(queries, padded[None, start : start + width])
            yield scores[:, : len(ids) - start]


@torch.no_grad()
def score_each(model: Model, facts: FactTable, slot: str) -> Tensor:
    """Each fact's score as the answer to a question for its head or its tail."""
    scores = _empty_scores(model, len(facts))
    for width, same_width in facts.by_width():
        same_width = same_width[facts.triples[same_width, RELATION].argsort()]
        for rows in same_width.split(max(1, _NUMBERS_AT_ONCE // (model.dim * (width + 2)))):
            queries = model.orient(open_slot(facts, rows, slot, width))
            scores[rows] = model.score(queries, queries.answers)[:, 0]
    if model.reranking:
        scores, new = of_known(scores), ~facts.isin(model.train)
        scores[new] = _among_all(model, facts[new], slot)
    return require_finite(scores)


def _among_all(model: Model, facts: FactTable, slot: str) -> Tensor:
    scores = _empty_scores(model, len(facts))
    for width, rows in facts.by_width():
        scorer = CandidateScorer(model, queries := open_slot(facts, rows, slot, width))
        for chunk, part in scorer.chunks(queries):
            scores[rows[chunk]] = scorer.scores(part).gather(1, part.answers)[:, 0]
    return scores


def _empty_scores(model: Model, count: int) -> Tensor:
    dtype = next((each.dtype for each in model.scorer.parameters()), None)
    return torch.empty(count, dtype=dtype, device=model.device)


def require_finite(scores: Tensor) -> Tensor:
    # One pass in the usual case: a sum is finite only if all its terms are.
    if not math.isfinite(scores.sum()) and not scores.isfinite().all():
        raise Diverged(
            "the model gave a NaN or infinite score, which cannot be ranked; "
            "its weights are damaged or training diverged (try a lower --learning-rate)"
        )
    return scores
