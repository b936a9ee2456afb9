"""Applies gradients to the rows that they belong to."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from kgzoo.model.model import Model
from kgzoo.registry.settings import Settings
from kgzoo.training.exchange import Exchange
from kgzoo.training.gradients import Gradients, Parts, as_matrix, learned_parameters
from kgzoo.training.interfaces import Optimizer

_COUNTING_BEATS_SORTING = 10


class Updater:
    """A step's cost follows the rows it touched, not the size of their tables."""

    def __init__(self, model: Model, settings: Settings) -> None:
        scorer, self._l2 = model.scorer, {}
        self._exchange = Exchange(model) if model.team.size > 1 else None
        self.optimizers: dict[str, Optimizer] = {}
        names = {parameter: name for name, parameter in scorer.named_parameters()}
        for parameter, table in learned_parameters(scorer):
            parameter.data = parameter.data.contiguous()  # so that the matrix is a view of it
            matrix = as_matrix(parameter.detach())
            manifold = table and table.manifold
            self.optimizers[names[parameter]] = settings.create("optimizer", matrix, manifold)
            # The penalty is a mean over the touched rows, of which a shard has only its share.
            shards = model.team.size if table and table.shard else 1
            self._l2[names[parameter]] = settings.train.l2 / shards
        dense = [each.weight for each in self.optimizers.values() if each.moves_all_rows]
        self._whole = {weight: torch.empty_like(weight) for weight in dense}

    @torch.no_grad()
    def apply(self, gradients: Sequence[Gradients]) -> None:
        parts: Parts = defaultdict(list)
        for _, found in gradients:
            for index, own in found.items():
                parts[index] += own
        if self._exchange:
            parts = self._exchange(parts)
        for index, (name, optimizer) in enumerate(self.optimizers.items()):
            if parts.get(index):
                ids, mentions = zip(*parts[index], strict=True)
                start = self._all_rows if optimizer.moves_all_rows else _touched_rows
                rows, places, summed = start(optimizer.weight, torch.cat(ids), self._l2[name])
                for place, part in zip(places.split(list(map(len, ids))), mentions, strict=True):
                    summed.index_add_(0, place, part)
                optimizer.step(rows, summed)

    def _all_rows(self, weight: Tensor, ids: Tensor, l2: float) -> tuple[Tensor, Tensor, Tensor]:
        rows = torch.arange(len(weight), device=ids.device)
        summed = self._whole[weight]
        if not l2:
            return rows, ids, summed.zero_()
        touched = weight.new_zeros(len(weight), 1).index_fill_(0, ids, 1)
        touched *= 2 * l2 / weight.shape[1] / touched.sum()
        return rows, ids, torch.mul(weight, touched, out=summed)


def _touched_rows(weight: Tensor, ids: Tensor, l2: float) -> tuple[Tensor, Tensor, Tensor]:
    """The rows to update, each id's place among them, and the L2 penalty's gradient."""
    rows, places = _distinct(ids, len(weight))
    if not l2:
        return rows, places, weight.new_zeros(len(rows), weight.shape[1])
    touched = weight.index_select(0, rows)
    return rows, places, touched.mul_(2 * l2 / touched.numel())


def _distinct(ids: Tensor, population: int) -> tuple[Tensor, Tensor]:
    """The sorted distinct ids, and each id's place among them."""
    if population > _COUNTING_BEATS_SORTING * len(ids):
        rows, places = ids.unique(return_inverse=True)
        return rows, places
    rows = ids.new_zeros(population, dtype=torch.bool).index_fill_(0, ids, True).nonzero()[:, 0]
    places = ids.new_empty(population).scatter_(0, rows, torch.arange(len(rows), device=ids.device))
    return rows, places.index_select(0, ids)
