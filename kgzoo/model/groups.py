"""Candidates that are shared within groups of neighbouring queries."""

from collections.abc import Callable

import torch
from torch import Tensor

from kgzoo.model.facts import Facts
from kgzoo.model.queries import Queries


def in_groups(rows: Tensor, groups: int) -> Tensor:
    """`[B, …]` as `[groups, ⌈B / groups⌉, …]`. The last row fills up the last group."""
    if missing := -len(rows) % groups:
        rows = torch.cat([rows, rows[-1:].expand(missing, *rows.shape[1:])])
    return torch.unflatten(rows, 0, (groups, -1))


def score_groups(
    score: Callable[[Facts], Tensor], queries: Queries, candidates: Tensor, at_once: bool
) -> Tensor:
    """`[B, C]` for `[G, C]` candidates: `at_once` along a leading axis, or in a call for each."""
    groups, count = candidates.shape
    grouped = Queries(queries.slot, queries.facts.map(lambda ids: in_groups(ids, groups)))
    shape = grouped.answers.shape[1], count
    if at_once:
        scores = score(grouped.fill(candidates[:, None])).expand(groups, *shape).flatten(0, 1)
    else:
        each = enumerate(candidates.split(1))
        scores = torch.cat([score(grouped[n].fill(ids)).expand(shape) for n, ids in each])
    return scores if len(scores) == len(queries) else scores[: len(queries)]
