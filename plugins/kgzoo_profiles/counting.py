"""The control that a learned method has to beat."""

from typing import Any

import torch
from torch import Tensor

from kgzoo import Blueprint, Facts, Scorer, Table, expand_ranges
from kgzoo_profiles.profiles import Profiles, both_ways

_SMOOTHING = 0.1
_FLOOR = 1e-6
_ROWS_AT_ONCE = 4096


class Counts(Table):
    """Each entity's count of every slot. Only the rows looked up are ever dense."""

    def __init__(self, profiles: Profiles, slots: int) -> None:
        super().__init__(torch.empty(0, slots))
        self.requires_grad_(False)
        self.profiles = profiles

    def forward(self, ids: Tensor) -> Tensor:
        profiles, flat = self.profiles, ids.flatten()
        starts = profiles.offsets[flat]
        rows, entries = expand_ranges(starts, profiles.offsets[flat + 1] - starts)
        counts = self.weight.new_zeros(len(flat), self.weight.shape[1])
        counts[rows, profiles.slots[entries]] = profiles.counts[entries].to(counts.dtype)
        return counts.view(*ids.shape, -1)


class Counting(Scorer):
    """`log n(h, head of r) + log n(t, tail of r) − log n(r)`, as if the ends were independent.

    `n(e, s)` is how often e fills the slot s, plus a tenth of its counts passed on to the slots
    that tend to go with them.
    """

    reads_qualifiers = False
    is_bilinear = True
    traceable = False
    spread: Tensor
    totals: Tensor

    def __init__(self, options: Any, blueprint: Blueprint) -> None:
        super().__init__()
        entities, relations = blueprint.sizes.entities, blueprint.base_relations
        triples, slots = blueprint.train.triples, 2 * relations
        profiles = Profiles.of(both_ways(triples, relations), entities, relations)
        self.entities = Counts(profiles, slots).to(triples.device)
        together = torch.zeros(slots, slots, device=triples.device)
        for ids in torch.arange(entities, device=triples.device).split(_ROWS_AT_ONCE):
            filled = self.entities(ids).sign_()
            together.addmm_(filled.T, filled)
        spread = _SMOOTHING * together / together.sum(1, keepdim=True).clamp(min=1)
        spread.diagonal().add_(1)
        totals = triples[:, 1].bincount(minlength=relations).clamp(min=1).log().repeat(2)
        self.register_buffer("spread", spread.T.contiguous(), persistent=False)
        self.register_buffer("totals", totals, persistent=False)

    def score(self, facts: Facts) -> Tensor:
        opposite = (facts.relation + len(self.spread) // 2) % len(self.spread)
        fixed = self._log_count(facts.head, facts.relation) - self.totals[facts.relation]
        return fixed + self._log_count(facts.tail, opposite)

    def _log_count(self, ids: Tensor, slots: Tensor) -> Tensor:
        distinct, columns = slots.unique(return_inverse=True)
        logs = (self.entities(ids) @ self.spread[distinct].T).add_(_FLOOR).log_()
        if len(ids) == 1 and slots.shape[1] == 1:
            return logs[0].T.contiguous()[columns[:, 0]]
        rows, width = torch.broadcast_shapes(ids.shape, slots.shape)
        picks = columns.expand(rows, width)[..., None]
        return logs.expand(rows, width, -1).gather(2, picks)[..., 0]
