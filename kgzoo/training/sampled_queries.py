"""Queries with their sampled candidates, ready to be scored in one call."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from kgzoo.model.queries import Queries
from kgzoo.training.interfaces import Candidates


@dataclass(frozen=True)
class SampledQueries:
    queries: Queries
    candidates: Candidates
    weights: Tensor
    """What each query's loss counts for."""


def join_pools(parts: Sequence[SampledQueries]) -> list[SampledQueries]:
    """Once each query has negatives of its own, those of different pools can share a call."""
    joined, alike = [], defaultdict(list)
    for part in parts:
        queries, ids = part.queries, part.candidates.ids
        if queries.pool is not None and len(ids) == len(queries) > 1:
            widths = (block.role.shape[-1] for block in queries.facts.qualifiers)
            alike[queries.slot, ids.shape[1], *widths].append(part)
        else:
            joined.append(part)
    return joined + [_concat(group) for group in alike.values()]


def _concat(parts: Sequence[SampledQueries]) -> SampledQueries:
    first = parts[0].queries
    columns = map(torch.cat, zip(*(part.queries.facts.tensors() for part in parts), strict=True))
    ids, answers, stand_for = zip(*(vars(part.candidates).values() for part in parts), strict=True)
    return SampledQueries(
        Queries(first.slot, first.facts.map(lambda _: next(columns))),
        # A column then stands for the mean of the pools' numbers of negatives.
        Candidates(torch.cat(ids), torch.cat(answers), torch.stack(stand_for).mean(0)),
        torch.cat([part.weights for part in parts]),
    )
