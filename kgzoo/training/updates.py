"""Applies gradients to the rows that they belong to."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from kgzoo.registry.settings import Settings
from kgzoo.training.gradients import Gradients, as_matrix, learned_parameters
from kgzoo.training.interfaces import Optimizer

_COUNTING_BEATS_SORTING = 10


class Updater:
    """A step's cost follows the rows it touched, not the size of their tables."""

    def __init__(self, scorer: nn.Module, settings: Settings) -> None:
        self._l2 = settings.train.l2
        self._optimizers: list[Optimizer] = []
        for parameter, table in learned_parameters(scorer):
            parameter.data = parameter.data.contiguous()  # so that the matrix is a view of it
            matrix = as_matrix(parameter.detach())
            self._optimizers.append(settings.create("optimizer", matrix, table and table.manifold))

    @torch.no_grad()
    def apply(self, gradients: Sequence[Gradients]) -> None:
        for index, optimizer in enumerate(self._optimizers):
            if parts := [found[index] for _, found in gradients if index in found]:
                ids, mentions = zip(*parts, strict=True)
                rows, places = _distinct(torch.cat(ids), len(optimizer.weight))
                summed = self._l2_gradient(optimizer.weight, rows)
                for place, part in zip(places.split(list(map(len, ids))), mentions, strict=True):
                    summed.index_add_(0, place, part)
                optimizer.step(rows, summed)

    def _l2_gradient(self, weight: Tensor, rows: Tensor) -> Tensor:
        if not self._l2:
            return weight.new_zeros(len(rows), weight.shape[1])
        touched = weight.index_select(0, rows)
        return touched.mul_(2 * self._l2 / touched.numel())


def _distinct(ids: Tensor, population: int) -> tuple[Tensor, Tensor]:
    """The sorted distinct ids, and each id's place among them."""
    if population > _COUNTING_BEATS_SORTING * len(ids):
        rows, places = ids.unique(return_inverse=True)
        return rows, places
    rows = ids.new_zeros(population, dtype=torch.bool).index_fill_(0, ids, True).nonzero()[:, 0]
    places = ids.new_empty(population).scatter_(0, rows, torch.arange(len(rows), device=ids.device))
    return rows, places.index_select(0, ids)
