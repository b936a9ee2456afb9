"""Applies gradients to the rows that they belong to."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from kgzoo.registry.settings import Settings
from kgzoo.training.gradients import Gradients, as_matrix, join, learned_parameters
from kgzoo.training.interfaces import Optimizer

_COUNTING_BEATS_SORTING = 10


class Updater:
    """A step's cost follows the rows it touched, not the size of their tables."""

    def __init__(self, scorer: nn.Module, settings: Settings) -> None:
        self._optimizers: list[Optimizer] = []
        for parameter, table in learned_parameters(scorer):
            parameter.data = parameter.data.contiguous()  # so that the matrix is a view of it
            matrix = as_matrix(parameter.detach())
            self._optimizers.append(settings.create("optimizer", matrix, table and table.manifold))

    @torch.no_grad()
    def apply(self, gradients: Sequence[Gradients]) -> None:
        for index, optimizer in enumerate(self._optimizers):
            if parts := [found[index] for _, found in gradients if index in found]:
                ids, mentions = join(parts)
                rows, places = _distinct(ids, len(optimizer.weight))
                summed = mentions.new_zeros(len(rows), mentions.shape[1])
                optimizer.step(rows, summed.index_add_(0, places, mentions))


def _distinct(ids: Tensor, population: int) -> tuple[Tensor, Tensor]:
    """The sorted distinct ids, and each id's place among them."""
    if population > _COUNTING_BEATS_SORTING * len(ids):
        rows, places = ids.unique(return_inverse=True)
        return rows, places
    touched = ids.new_zeros(population).index_fill_(0, ids, 1)
    return touched.nonzero()[:, 0], touched.cumsum(0).index_select(0, ids).sub_(1)
