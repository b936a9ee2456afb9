"""Applies gradients to the rows that they belong to."""

import torch
from torch import Tensor

from kgzoo.model.model import Gradients, Model
from kgzoo.ops.distinct import distinct_ids, has_fixed_shapes, is_tracing
from kgzoo.ops.row_sums import add_rows
from kgzoo.registry.settings import Settings
from kgzoo.training.gradients import as_matrix, learned_parameters
from kgzoo.training.interfaces import Optimizer


class Updater:
    """A step's cost follows the rows it touched, not the size of their tables."""

    def __init__(self, model: Model, settings: Settings) -> None:
        scorer, self._l2 = model.scorer, {}
        self.optimizers: dict[str, Optimizer] = {}
        names = {parameter: name for name, parameter in scorer.named_parameters()}
        for parameter, table in learned_parameters(scorer):
            parameter.data = parameter.data.contiguous()  # so that the matrix is a view of it
            matrix = as_matrix(parameter.detach())
            manifold = table and table.manifold
            self.optimizers[names[parameter]] = settings.create("optimizer", matrix, manifold)
            # The penalty is a mean over the touched rows, of which a shard has only its share.
            shards = model.holder.size if names[parameter] in model.sharded else 1
            self._l2[names[parameter]] = settings.train.l2 / shards
        self._parameters = [parameter for parameter, _ in learned_parameters(scorer)]
        self._whole: dict[str, Tensor] = {}

    @torch.no_grad()
    def apply(self, gradients: Gradients) -> None:
        for index, (name, optimizer) in enumerate(self.optimizers.items()):
            if not gradients.get(index):
                continue
            ids, mentions = zip(*gradients[index], strict=True)
            rows, places, may_repeat = _rows_to_update(optimizer, torch.cat(ids))
            summed = self._start(name, rows, places)
            add_rows(summed, places.split(list(map(len, ids))), mentions)
            optimizer.step(rows, summed.index_select(0, places) if may_repeat else summed)

    def view_parameters(self) -> None:
        """Anew, so that a trace sees each optimiser's matrix come from its parameter."""
        for optimizer, parameter in zip(self.optimizers.values(), self._parameters, strict=True):
            optimizer.weight = as_matrix(parameter.detach())

    def _start(self, name: str, rows: Tensor, places: Tensor) -> Tensor:
        """The L2 penalty's gradient, for the other gradients to be added to."""
        weight, l2, whole = self.optimizers[name].weight, self._l2[name], None
        if len(rows) == len(weight) and not is_tracing():  # a new one would cost its page faults
            if name not in self._whole:
                self._whole[name] = torch.empty_like(weight)
            whole = self._whole[name]
        if not l2:
            return weight.new_zeros(len(rows), weight.shape[1]) if whole is None else whole.zero_()
        touched = weight.new_zeros(len(rows), 1).index_fill_(0, places, 1)
        touched *= 2 * l2 / weight.shape[1] / touched.sum()
        if whole is None:
            return weight.index_select(0, rows).mul_(touched)
        return torch.mul(weight, touched, out=whole)


def _rows_to_update(optimizer: Optimizer, ids: Tensor) -> tuple[Tensor, Tensor, bool]:
    """The rows, each id's place among them, and whether rows may repeat."""
    count = len(optimizer.weight)
    is_small = count <= max(1, optimizer.sweep_ratio) * len(ids)
    if optimizer.moves_all_rows or (optimizer.rests_at_zero and is_small):
        return torch.arange(count, device=ids.device), ids, False
    if optimizer.traceable and has_fixed_shapes(ids) and count != len(ids):
        # Any one mention of a row collects its gradient, which needs neither a sort nor a count.
        mentions = torch.arange(len(ids), device=ids.device)
        return ids, ids.new_empty(count).scatter_(0, ids, mentions).index_select(0, ids), True
    return *distinct_ids(ids, count, exact=not optimizer.rests_at_zero), False
