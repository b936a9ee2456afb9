"""Negatives of the answer's own type."""

import torch
from torch import Tensor

from kgzoo import Candidates, FactTable, Queries
from kgzoo_samplers.samplers import InDomain

_SPAN = 2**62


class SameType(InDomain):
    """A share of the negatives: one of the answer's types is drawn, and then another member."""

    needs_types = True

    def prepare(self, facts: FactTable) -> None:
        types, device = self.types, facts.device
        self._members, self._offsets = types.members.to(device), types.offsets.to(device)
        self._owners = types.owners.to(device)
        # The places in `members`, in order of entity.
        self._entities, self._places = self._members.sort()

    def sample(self, queries: Queries, frequency: Tensor) -> Candidates:
        drawn = super().sample(queries, frequency)
        if queries.slot == "relation":
            return drawn
        columns = drawn.ids[:, 1 : 1 + round(self.options.typed_share * self.options.negatives)]
        answers, last = queries.answers.contiguous(), len(self._members) - 1
        first = torch.searchsorted(self._entities, answers)
        types = torch.searchsorted(self._entities, answers, right=True) - first
        own = self._places[(first + _below(types, columns)).clamp(max=last)]
        start, end = self._offsets[self._owners[own]], self._offsets[self._owners[own] + 1]
        picks = start + _below(end - start - 1, columns)
        typed = self._members[(picks + (picks >= own)).clamp(max=last)]
        usable = (types > 0) & (end - start > 1)
        if queries.pool is not None:
            usable &= torch.isin(typed, queries.pool)
        columns.copy_(typed.where(usable, columns))
        return drawn

    def state_dict(self) -> dict[str, Tensor]:
        return {}


def _below(limits: Tensor, like: Tensor) -> Tensor:
    return torch.randint_like(like, _SPAN) % limits.clamp(min=1)
