"""Averages the processes' gradients, and brings each row's to where that row is held."""

from collections.abc import Container
from itertools import batched

import torch
from torch import Tensor, nn

from kgzoo.distributed.group import ProcessGroup
from kgzoo.distributed.shard import RowExchange
from kgzoo.model.model import Gradients
from kgzoo.model.table import Table
from kgzoo.training.gradients import Part, as_matrix, learned_parameters

Summands = tuple[Tensor, list[Part]]  # a weight, and its gradient's parts

# Sending so many numbers takes less time than a message about which of them are needed.
_MOST_SENT_WHOLE = 2**17


@torch.no_grad()
def averaged(
    own: Gradients,
    scorer: nn.Module,
    group: ProcessGroup,
    exchange: RowExchange,
    shards: Container[Table | None],
) -> Gradients:
    """Only rows that some process touched come out."""
    sharded: dict[int, Summands] = {}
    replicated: dict[int, Summands] = {}
    for index, (parameter, table) in enumerate(learned_parameters(scorer)):
        (sharded if table in shards else replicated)[index] = (
            as_matrix(parameter),
            own.get(index, []),
        )
    summed: dict[int, Part] = {}
    if sharded:
        summed |= zip(sharded, _at_owners(exchange, *sharded.values()), strict=True)
    if replicated:
        summed |= zip(replicated, _everywhere(group, *replicated.values()), strict=True)
    return {x: [(ids, rows.div_(group.size))] for x, (ids, rows) in summed.items() if len(ids)}


def _at_owners(exchange: RowExchange, *parameters: Summands) -> list[Part]:
    sums = [
        _marked_sum(weight, len(exchange.ids), [(exchange.find(ids), x) for ids, x in parts])
        for weight, parts in parameters
    ]
    received = exchange.to_owners(torch.cat([each for pair in sums for each in pair], 1))
    columns = received.split([each.shape[1] for pair in sums for each in pair], 1)
    return [_touched(exchange.sent_rows, *pair) for pair in batched(columns, 2)]


def _everywhere(group: ProcessGroup, *parameters: Summands) -> list[Part]:
    """One or two sums over the processes serve all parameters, and give each the same bits."""
    example, heights = parameters[0][0], [len(weight) for weight, _ in parameters]
    marks = example.new_ones(sum(heights), dtype=torch.int32)
    if sum(weight.numel() for weight, _ in parameters) > _MOST_SENT_WHOLE:
        for own, (_, parts) in zip(marks.zero_().split(heights), parameters, strict=True):
            for ids, _ in parts:
                own.index_fill_(0, ids, 1)
        group.sum(marks)
    sent = [own.nonzero()[:, 0] for own in marks.split(heights)]
    sums = [
        each
        for rows, (weight, parts) in zip(sent, parameters, strict=True)
        for each in _marked_sum(
            weight, len(rows), [(torch.searchsorted(rows, ids.contiguous()), x) for ids, x in parts]
        )
    ]
    numbers = group.sum(torch.cat([each.flatten() for each in sums])).split(
        [each.numel() for each in sums]
    )
    pairs = batched(map(Tensor.view_as, numbers, sums), 2)
    return [_touched(rows, *pair) for rows, pair in zip(sent, pairs, strict=True)]


def _marked_sum(weight: Tensor, height: int, parts: list[Part]) -> tuple[Tensor, Tensor]:
    """The gradient, and a column that tells the touched rows from the others."""
    summed, marks = weight.new_zeros(height, weight.shape[1]), weight.new_zeros(height, 1)
    for places, rows in parts:
        summed.index_add_(0, places, rows)
        marks.index_fill_(0, places, 1)
    return summed, marks


def _touched(rows: Tensor, summed: Tensor, marks: Tensor) -> Part:
    touched = marks[:, 0].nonzero()[:, 0]
    return rows.index_select(0, touched), summed.index_select(0, touched)
