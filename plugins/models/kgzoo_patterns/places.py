"""A place is a relation's head, its tail, or one of its qualifiers' roles, named by a hash."""

from typing import NamedTuple

import torch
from torch import Tensor

from kgzoo import Queries

# A fact's links grow with the square of its entities, so only this many are read.
MOST_MEMBERS = 8

_OFFSET, _MULTIPLIER = 0x632BE59BD9B4E019, 0x2545F4914F6CDD1D


def mix(first: Tensor, *others: Tensor | int) -> Tensor:
    """A 64-bit hash of ids that broadcast. Saved runs hold such hashes, so it must not change."""
    hashed = torch.zeros_like(first)
    for ids in first, *others:
        hashed = (hashed + ids).add_(_OFFSET).mul_(_MULTIPLIER)
        hashed ^= hashed >> 29
    return hashed


def extend(pattern: Tensor, kind: Tensor) -> Tensor:
    """A cheaper hash, for two that are hashes already."""
    return kind.add(pattern, alpha=_MULTIPLIER)


def find(keys: Tensor, wanted: Tensor) -> Tensor:
    """Where each of `wanted` is among the sorted `keys`, or their number if it is not there."""
    found = torch.searchsorted(keys, wanted.contiguous())
    if len(keys):
        found.masked_fill_(keys[found.clamp(max=len(keys) - 1)] != wanted, len(keys))
    return found


def places_of(relation: Tensor, roles: Tensor) -> Tensor:
    """`[B, 2 + Q]`, for head, tail and qualifiers."""
    return torch.cat([mix(relation, -1), mix(relation, -2), mix(relation, roles)], 1)


class Asked(NamedTuple):
    """B questions that each give G entities."""

    entities: Tensor  # [B, G]
    places: Tensor  # [B, G]
    open: Tensor  # [B, 1]: the answer's place

    @classmethod
    def of(cls, queries: Queries) -> "Asked":
        facts = queries.facts
        roles = [facts.relation[:, :0], *(block.role[:, 0] for block in facts.qualifiers)]
        values = [block.value[:, 0] for block in facts.qualifiers]
        entities = torch.cat([facts.head, facts.tail, *values], 1)
        places = places_of(facts.relation, torch.cat(roles, 1))
        opened = {"head": 0, "tail": 1}.get(queries.slot, entities.shape[1] - 1)
        given = [column for column in range(entities.shape[1]) if column != opened]
        given = given[: MOST_MEMBERS - 1]
        return cls(entities[:, given], places[:, given], places[:, opened, None])

    @property
    def kinds(self) -> Tensor:
        """`[B, G]`: the kind of link from each given entity to the answer."""
        return mix(self.places, self.open)
