"""Spreads a question's entity over the graph, which crosses domains only at shared entities."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from kgzoo import expand_ranges
from kgzoo_profiles.profiles import both_ways

FEATURES = 9
# Keeps one faint peer from having all the votes.
_LEAST_VOTES = 0.05


class SparseMatrix:
    """torch's own sparse products are slower, or warn that they are in beta."""

    def __init__(self, rows: Tensor, columns: Tensor, values: Tensor, height: int) -> None:
        rows, order = rows.sort(stable=True)
        self._columns, self._values = columns[order], values[order]
        self._starts = torch.searchsorted(rows, torch.arange(height, device=rows.device))

    def __matmul__(self, dense: Tensor) -> Tensor:
        return embedding_bag(
            self._columns, dense, self._starts, mode="sum", per_sample_weights=self._values
        )


class Propagation:
    """Two entities are alike by the cosine of their (slot, neighbour) pairs, weighted by IDF."""

    def __init__(self, triples: Tensor, entities: int, relations: int) -> None:
        ends, slots, others = both_ways(triples, relations)
        slots, order = slots.sort(stable=True)
        ends, others = ends[order], others[order]
        self._ends, self._others, self._entities = ends, others, entities
        self._edges_of_slot = slots.bincount(minlength=2 * relations)
        degrees = ends.bincount(minlength=entities).float()
        self._step = SparseMatrix(ends, others, (degrees[ends] * degrees[others]).rsqrt(), entities)

        _, pairs, sizes = (slots * entities + others).unique(
            return_inverse=True, return_counts=True
        )
        self._damping = (sizes[pairs] + 1).rsqrt()
        is_common = sizes[pairs] > 1
        kept, pairs = pairs[is_common].unique(return_inverse=True)
        ends, weights = ends[is_common], (entities / sizes[kept][pairs]).log()
        weights /= torch.zeros_like(degrees).index_add_(0, ends, weights**2).sqrt()[ends] + 1e-9
        self._to_pairs = SparseMatrix(pairs, ends, weights, len(kept))
        self._from_pairs = SparseMatrix(ends, pairs, weights, entities)

    def features(self, given: Tensor, slots: Tensor) -> Iterator[Tensor]:
        """Each is `[entities, questions]`. A question is an entity and the slot that it fills."""
        counts, count = self._edges_of_slot, len(given)
        question, edges = expand_ranges((counts.cumsum(0) - counts)[slots], counts[slots])
        askers, answers = self._ends[edges], self._others[edges]
        is_own = askers == given[question]
        askers, answers = askers * count + question, answers * count + question

        def summed(cells: Tensor, values: Tensor) -> Tensor:
            total = values.new_zeros(self._entities * count)
            return total.index_add_(0, cells, values).view(-1, count)

        start = self._damping.new_zeros(self._entities, count).scatter_(0, given[None], 1)
        two_steps = self._step @ (self._step @ start)
        yield from (two_steps, three_steps := self._step @ two_steps, self._step @ three_steps)
        yield (alike := self._alike(start))

        # The answers of the entities that are like the given one.
        yield summed(answers, two_steps.take(askers))
        votes = alike.take(askers).square_().masked_fill_(is_own, 0)
        totals = votes.new_full((count,), _LEAST_VOTES).index_add_(0, question, votes)
        yield summed(answers, votes).div_(totals)
        yield summed(answers, votes * self._damping[edges])

        # The entities that are like its known answers.
        known = summed(answers[is_own], torch.ones_like(votes[is_own]))
        yield self._step @ (self._step @ known)
        yield self._alike(known).mul_((known.sum(0) + 1).rsqrt())

    def _alike(self, weights: Tensor) -> Tensor:
        return self._from_pairs @ (self._to_pairs @ weights)
