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
        self.optimizers: dict[str, Optimizer] = {}
        names = {parameter: name for name, parameter in scorer.named_parameters()}
        for parameter, table in learned_parameters(scorer):
            parameter.data = parameter.data.contiguous()  # so that the matrix is a view of it
            matrix = as_matrix(parameter.detach())
            manifold = table and table.manifold
            self.optimizers[names[parameter]] = settings.create("optimizer", matrix, manifold)
        dense = [each.weight for each in self.optimizers.values() if each.moves_all_rows]
        self._whole = {weight: torch.empty_like(weight) for weight in dense}

    @torch.no_grad()
    def apply(self, gradients: Sequence[Gradients]) -> None:
        for index, optimizer in enumerate(self.optimizers.values()):
            if parts := [part for _, found in gradients for part in found.get(index, ())]:
                ids, mentions = zip(*parts, strict=True)
                start = self._all_rows if optimizer.moves_all_rows else self._touched_rows
                rows, places, summed = start(optimizer.weight, torch.cat(ids))
                for place, part in zip(places.split(list(map(len, ids))), mentions, strict=True):
                    summed.index_add_(0, place, part)
                optimizer.step(rows, summed)

    def _touched_rows(self, weight: Tensor, ids: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The rows to update, each id's place among them, and the L2 penalty's gradient."""
        rows, places = _distinct(ids, len(weight))
        if not self._l2:
            return rows, places, weight.new_zeros(len(rows), weight.shape[1])
        touched = weight.index_select(0, rows)
        return rows, places, touched.mul_(2 * self._l2 / touched.numel())

    def _all_rows(self, weight: Tensor, ids: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        rows = torch.arange(len(weight), device=ids.device)
        summed = self._whole[weight]
        if not self._l2:
            return rows, ids, summed.zero_()
        touched = weight.new_zeros(len(weight), 1).index_fill_(0, ids, 1)
        touched *= 2 * self._l2 / weight.shape[1] / touched.sum()
        return rows, ids, torch.mul(weight, touched, out=summed)


def _distinct(ids: Tensor, population: int) -> tuple[Tensor, Tensor]:
    """The sorted distinct ids, and each id's place among them."""
    if population > _COUNTING_BEATS_SORTING * len(ids):
        rows, places = ids.unique(return_inverse=True)
        return rows, places
    rows = ids.new_zeros(population, dtype=torch.bool).index_fill_(0, ids, True).nonzero()[:, 0]
    places = ids.new_empty(population).scatter_(0, rows, torch.arange(len(rows), device=ids.device))
    return rows, places.index_select(0, ids)
