"""The batch that a scorer is given."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Qualifiers:
    """A block of qualifiers: tensors of shape `[B, 1, Q]`, or `[B or 1, C, 1]` when open."""

    role: Tensor
    value: Tensor
    present: Tensor
    """False where a fact has fewer than Q qualifiers; the ids there are valid but mean nothing."""


@dataclass(frozen=True)
class Facts:
    """B facts as ids that broadcast to `[B, C]`.

    A fixed slot is `[B, 1]`, or `[1, 1]` for a relation that all facts share. The open slot holds
    C candidates: `[1, C]` when all facts share them, `[B, C]` otherwise. An open qualifier is a
    block of its own, after the fixed ones.
    """

    head: Tensor
    relation: Tensor
    tail: Tensor
    qualifiers: tuple[Qualifiers, ...] = ()

    def entities(self) -> Tensor:
        values = [block.value for block in self.qualifiers]
        return torch.cat([ids.flatten() for ids in (self.head, self.tail, *values)])

    def tensors(self) -> list[Tensor]:
        """In the order in which `map` visits them."""
        blocks = (ids for block in self.qualifiers for ids in vars(block).values())
        return [self.head, self.relation, self.tail, *blocks]

    def map(self, change: Callable[[Tensor], Tensor]) -> "Facts":
        return Facts(
            change(self.head),
            change(self.relation),
            change(self.tail),
            tuple(Qualifiers(*map(change, vars(block).values())) for block in self.qualifiers),
        )
