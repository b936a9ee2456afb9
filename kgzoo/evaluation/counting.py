"""Counts the candidates that outscore each answer, tile by tile, while they are in cache."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from kgzoo.distributed.group import ALONE, ProcessGroup

Pairs = tuple[Tensor, Tensor]  # rows of the scores, and a candidate's id for each

_COUNTED_AT_ONCE = 2**20


def count_ranks(
    score_tiles: Callable[[Tensor], Iterator[Tensor]],
    population: int,
    asked: Pairs,
    filtered: Pairs,
    group: ProcessGroup = ALONE,
    ties: str = "mean",
) -> Tensor:
    """The rank of each pair in `asked`: a better candidate counts 1, and an equal one ½ or,
    if `ties` is "worst", 1.

    `score_tiles` scores the ids that it is given, in their order. If any score is not finite, all
    ranks are NaN, so that no tile has to wait for a check. Each of a `group` has a `population` of
    its own, and -1 for an answer that is another's.
    """
    rows, is_here, answers = asked[0], asked[1] >= 0, asked[1].clamp(min=0)
    # The answers and the filtered ids go first. After them, tiles need only be counted.
    is_plain = torch.ones(population, dtype=torch.bool, device=rows.device)
    is_plain.index_fill_(0, torch.cat([answers, filtered[1]]), False)
    special = (~is_plain).nonzero()[:, 0]
    tiles = score_tiles(torch.cat([special, is_plain.nonzero()[:, 0]]))
    leading = [next(tiles)]
    while len(leading) * leading[0].shape[1] < len(special):
        leading.append(next(tiles))

    scores, own = torch.cat(leading, 1), torch.searchsorted(special, answers)
    checksum, targets = scores.sum(), group.sum(scores[rows, own].where(is_here, 0))[:, None]
    scores[filtered[0], torch.searchsorted(special, filtered[1])] = -torch.inf
    # The answer is left out by its index: whatever its own column added, it counts as worse.
    sign = _sign_or_one if ties == "worst" else Tensor.sign_
    balance = _balance(scores, rows, targets, sign)
    balance -= (sign(scores[rows, own] - targets[:, 0]) + 1) * is_here
    for scores in tiles:
        checksum += scores.sum()
        balance += _balance(scores, rows, targets, sign)
    return 1 + group.sum(population + balance + 0 * checksum) / 2


def _sign_or_one(gaps: Tensor) -> Tensor:
    return gaps.sign_().add_(0.5).sign_()


def _balance(
    scores: Tensor, rows: Tensor, targets: Tensor, sign: Callable[[Tensor], Tensor]
) -> Tensor:
    """Better scores less worse ones. Signs add up several times faster than comparisons do."""
    step = max(1, min(_COUNTED_AT_ONCE // scores.shape[1], 2 * len(scores)))
    exact = None if scores.shape[1] < 2**24 else torch.float64
    parts = zip(rows.split(step), targets.split(step), strict=True)
    sums = [
        sign(scores.index_select(0, row).sub_(target)).sum(1, dtype=exact) for row, target in parts
    ]
    return torch.cat(sums).double()
