"""How often each entity fills each slot. Slot r is the head of relation r, and R + r its tail."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Profiles:
    """The non-zero counts, as entries in order of entity."""

    entities: Tensor
    slots: Tensor
    counts: Tensor
    offsets: Tensor
    """Entity e has the entries `offsets[e]:offsets[e + 1]`."""

    @classmethod
    def of(cls, edges: Sequence[Tensor], entities: int, relations: int) -> "Profiles":
        """`edges` are those of `both_ways`."""
        ends, slots, _ = edges
        keys, counts = (ends * 2 * relations + slots).unique(return_counts=True)
        owners = keys // (2 * relations)
        offsets = torch.searchsorted(owners, torch.arange(entities + 1, device=keys.device))
        return cls(owners, keys % (2 * relations), counts, offsets)


def both_ways(triples: Tensor, relations: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each fact as seen from its head and from its tail: that end, its slot, and the other end."""
    head, relation, tail = triples.unbind(1)
    return (
        torch.cat([head, tail]),
        torch.cat([relation, relation + relations]),
        torch.cat([tail, head]),
    )
