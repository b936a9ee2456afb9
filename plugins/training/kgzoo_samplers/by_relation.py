"""Negatives that depend on how a relation is used."""

import torch
from torch import Tensor

from kgzoo import Candidates, FactTable, Queries
from kgzoo_samplers.samplers import InDomain

_END = {"head": 0, "tail": 2}
_SPAN = 2**32  # more than any id


class _ByRelation(InDomain):
    def prepare(self, facts: FactTable) -> None:
        # For each end, the distinct pairs of a relation and an entity there, in order.
        self._pairs = {
            slot: (facts.triples[:, 1] * _SPAN + facts.triples[:, end]).unique()
            for slot, end in _END.items()
        }

    def _seen(self, slot: str, queries: Queries) -> tuple[Tensor, Tensor]:
        """`[B, 1]`: where the pairs of each query's relation start, and how many they are."""
        lowest = queries.facts.relation * _SPAN
        starts = torch.searchsorted(self._pairs[slot], lowest)
        return starts, torch.searchsorted(self._pairs[slot], lowest + _SPAN) - starts

    def state_dict(self) -> dict[str, Tensor]:
        return {}


class Bernoulli(_ByRelation):
    """Corrupts the end with fewer distinct entities more, since fewer negatives are true there.

    Wang et al. (2014) draw the end, a head with the chance tph / (tph + hpt). Here both ends are
    trained, weighted by those chances, which gives the same expected gradient.
    """

    def importance(self, queries: Queries) -> Tensor | float:
        if queries.slot not in _END:
            return 1.0
        heads, tails = (self._seen(slot, queries)[1][:, 0] for slot in _END)
        return 2 * (tails if queries.slot == "head" else heads) / (heads + tails)


class Typed(_ByRelation):
    """A share of the negatives are entities that fill the same end of the same relation."""

    def sample(self, queries: Queries, frequency: Tensor) -> Candidates:
        drawn = super().sample(queries, frequency)
        if queries.slot not in _END:
            return drawn
        pairs, (starts, counts) = self._pairs[queries.slot], self._seen(queries.slot, queries)
        own = torch.searchsorted(pairs, queries.facts.relation * _SPAN + queries.answers)
        columns = drawn.ids[:, 1 : 1 + round(self.options.typed_share * self.options.negatives)]
        picks = starts + torch.randint_like(columns, _SPAN) % (counts - 1).clamp(min=1)
        typed = pairs[(picks + (picks >= own)).clamp(max=len(pairs) - 1)] % _SPAN
        usable = (counts > 1).expand_as(typed)
        if queries.pool is not None:
            usable = usable & torch.isin(typed, queries.pool)
        columns.copy_(typed.where(usable, columns))
        return drawn
