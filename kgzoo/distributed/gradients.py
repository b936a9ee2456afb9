"""Averages the processes' gradients, and brings each row's to where that row is held."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from kgzoo.distributed.group import ProcessGroup
from kgzoo.distributed.shard import RowExchange, Shard
from kgzoo.model.model import Gradients
from kgzoo.model.table import Table
from kgzoo.training.gradients import Part, as_matrix, learned_parameters


@torch.no_grad()
def averaged(
    own: Gradients, scorer: nn.Module, group: ProcessGroup, shards: Mapping[Table, Shard]
) -> Gradients:
    """Only rows that some process touched travel, and only they come out."""
    summed, replicated = {}, {}
    for index, (parameter, table) in enumerate(learned_parameters(scorer)):
        parts = own.get(index, [])
        if table and table in shards:
            summed[index] = _at_owners(shards[table].exchange, as_matrix(parameter), parts)
        else:
            replicated[index] = as_matrix(parameter), parts
    if replicated:
        summed |= zip(replicated, _everywhere(group, *replicated.values()), strict=True)
    return {x: [(ids, rows.div_(group.size))] for x, (ids, rows) in summed.items() if len(ids)}


def _at_owners(exchange: RowExchange, weight: Tensor, parts: list[Part]) -> Part:
    # A last column tells the rows that were touched from those that were only fetched.
    summed = weight.new_zeros(len(exchange.ids), weight.shape[1] + 1)
    for ids, rows in parts:
        summed.index_add_(0, exchange.find(ids), torch.nn.functional.pad(rows, (0, 1), value=1))
    summed = exchange.to_owners(summed)
    touched = summed[:, -1].nonzero()[:, 0]
    return exchange.sent_rows[touched], summed[touched, :-1]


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
