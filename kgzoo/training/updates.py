"""Applies gradients to the rows that they belong to."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from kgzoo.model.distinct import distinct_ids
from kgzoo.model.model import Model
from kgzoo.registry.settings import Settings
from kgzoo.training.exchange import Exchange
from kgzoo.training.gradients import Gradients, Parts, as_matrix, learned_parameters
from kgzoo.training.interfaces import Optimizer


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
        self._whole: dict[str, Tensor] = {}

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
                rows, places, summed = self._start(name, torch.cat(ids))
                for place, part in zip(places.split(list(map(len, ids))), mentions, strict=True):
                    summed.index_add_(0, place, part)
                optimizer.step(rows, summed)

    def _start(self, name: str, ids: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The rows to update, each id's place among them, and the L2 penalty's gradient."""
        optimizer, l2 = self.optimizers[name], self._l2[name]
        weight, whole = optimizer.weight, None
        is_small = len(weight) <= optimizer.sweep_ratio * len(ids)
        if optimizer.moves_all_rows or (optimizer.rests_at_zero and is_small):
            rows, places = torch.arange(len(weight), device=ids.device), ids
            if (whole := self._whole.get(name)) is None:
                whole = self._whole[name] = torch.empty_like(weight)
        else:
            rows, places = distinct_ids(ids, len(weight), exact=not optimizer.rests_at_zero)
        if not l2:
            zeros = weight.new_zeros(len(rows), weight.shape[1]) if whole is None else whole.zero_()
            return rows, places, zeros
        touched = weight.new_zeros(len(rows), 1).index_fill_(0, places, 1)
        touched *= 2 * l2 / weight.shape[1] / touched.sum()
        if whole is None:
            return rows, places, weight.index_select(0, rows).mul_(touched)
        return rows, places, torch.mul(weight, touched, out=whole)
