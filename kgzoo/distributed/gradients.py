"""Averages the processes' gradients, and brings each row's to where that row is held."""

import torch
from torch import Tensor

from kgzoo.distributed.group import ProcessGroup
from kgzoo.distributed.shard import RowExchange
from kgzoo.model.model import Model
from kgzoo.training.gradients import Gradients, Part, as_matrix, learned_parameters


class Exchange:
    """Only rows that some process touched travel, and only they come out."""

    def __init__(self, model: Model) -> None:
        self._group = model.group
        self._parameters = learned_parameters(model.scorer)

    @torch.no_grad()
    def __call__(self, own: Gradients) -> Gradients:
        averaged, replicated = {}, {}
        for index, (parameter, table) in enumerate(self._parameters):
            parts = own.get(index, [])
            if table and table.shard:
                averaged[index] = _at_owners(table.shard.exchange, as_matrix(parameter), parts)
            else:
                replicated[index] = as_matrix(parameter), parts
        if replicated:
            averaged |= zip(replicated, _everywhere(self._group, *replicated.values()), strict=True)
        return {
            index: [(ids, rows.div_(self._group.size))]
            for index, (ids, rows) in averaged.items()
            if len(ids)
        }


def _at_owners(exchange: RowExchange, weight: Tensor, parts: list[Part]) -> Part:
    # A last column tells the rows that were touched from those that were only borrowed.
    summed = weight.new_zeros(len(exchange.ids), weight.shape[1] + 1)
    for ids, rows in parts:
        summed.index_add_(0, exchange.find(ids), torch.nn.functional.pad(rows, (0, 1), value=1))
    summed = exchange.send_home(summed)
    touched = summed[:, -1].nonzero()[:, 0]
    return exchange.lent_rows[touched], summed[touched, :-1]


def _everywhere(group: ProcessGroup, *parameters: tuple[Tensor, list[Part]]) -> list[Part]:
    """Two sums over the processes serve all parameters, and give each process the same bits."""
    example, heights = parameters[0][0], [len(weight) for weight, _ in parameters]
    marks = example.new_zeros(sum(heights), dtype=torch.int32)
    for own, (_, parts) in zip(marks.split(heights), parameters, strict=True):
        for ids, _ in parts:
            own.index_fill_(0, ids, 1)
    touched = [own.nonzero()[:, 0] for own in group.sum(marks).split(heights)]
    widths = [weight.shape[1] for weight, _ in parameters]
    sizes = [len(rows) * width for rows, width in zip(touched, widths, strict=True)]
    numbers = example.new_zeros(sum(sizes))
    sums = [own.view(-1, width) for own, width in zip(numbers.split(sizes), widths, strict=True)]
    for rows, summed, (_, parts) in zip(touched, sums, parameters, strict=True):
        for ids, gradient in parts:
            summed.index_add_(0, torch.searchsorted(rows, ids.contiguous()), gradient)
    group.sum(numbers)
    return list(zip(touched, sums, strict=True))
