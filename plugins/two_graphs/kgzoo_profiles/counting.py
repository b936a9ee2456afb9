"""The control that a learned method has to beat."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from kgzoo import Blueprint, Facts, Scorer, Table, expand_ranges
from kgzoo_profiles.profiles import Profiles, both_ways

_SMOOTHING = 0.1
_FLOOR = 1e-6
_NUMBERS_AT_ONCE = 2**20


class Counts(Table):
    """Each entity's count of every slot. Only the rows looked up are ever dense."""

    def __init__(self, profiles: Profiles, slots: int) -> None:
        super().__init__(torch.empty(0, slots))
        self.requires_grad_(False)
        self.offsets, self.slots, self.counts = (
            nn.Buffer(each, persistent=False)
            for each in (profiles.offsets, profiles.slots, profiles.counts)
        )

    def forward(self, ids: Tensor) -> Tensor:
        rows, slots, counts = self._entries(ids)
        dense = self.weight.new_zeros(ids.numel(), self.weight.shape[1])
        return dense.index_put_((rows, slots), counts).unflatten(0, ids.shape)

    def times(self, ids: Tensor, matrix: Tensor) -> Tensor:
        """`self(ids) @ matrix`, at the cost of the counts that are not zero."""
        rows, slots, counts = self._entries(ids)
        starts = torch.searchsorted(rows, torch.arange(ids.numel(), device=ids.device))
        sums = embedding_bag(slots, matrix, starts, mode="sum", per_sample_weights=counts)
        return sums.view(*ids.shape, -1)

    def _entries(self, ids: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        flat = ids.flatten()
        starts = self.offsets[flat]
        rows, entries = expand_ranges(starts, self.offsets[flat + 1] - starts)
        return rows, self.slots[entries], self.counts[entries].to(self.weight.dtype)


class Counting(Scorer):
    """`log n(h, head of r) + log n(t, tail of r) − log n(r)`, as if the ends were independent.

    `n(e, s)` is how often e fills the slot s, plus a tenth of its counts passed on to the slots
    that tend to go with them.
    """

    reads_qualifiers = False
    is_bilinear = True
    traceable = False
    axes: ClassVar = {"entities.weight": {1: "relations"}}
    entities: Counts
    spread: Tensor
    totals: Tensor

    def __init__(self, options: Any, blueprint: Blueprint) -> None:
        super().__init__()
        entities, relations = blueprint.sizes.entities, blueprint.base_relations
        triples, slots = blueprint.train.triples, 2 * relations
        profiles = Profiles.of(both_ways(triples, relations), entities, relations)
        self.entities = Counts(profiles, slots).to(triples.device)
        together = torch.zeros(slots, slots, device=triples.device)
        step = max(1, _NUMBERS_AT_ONCE // slots)
        for ids, own in zip(profiles.entities.split(step), profiles.slots.split(step), strict=True):
            together.index_add_(0, own, self.entities(ids).sign_())
        # It is symmetric, so row s now has what each slot passes on to s.
        spread = together.mul_(_SMOOTHING / together.sum(0).clamp(min=1))
        spread.diagonal().add_(1)
        totals = triples[:, 1].bincount(minlength=relations).clamp(min=1).log().repeat(2)
        self.register_buffer("spread", spread, persistent=False)
        self.register_buffer("totals", totals, persistent=False)

    def score(self, facts: Facts) -> Tensor:
        opposite = (facts.relation + len(self.spread) // 2) % len(self.spread)
        fixed = self._log_count(facts.head, facts.relation) - self.totals[facts.relation]
        return fixed + self._log_count(facts.tail, opposite)

    def _log_count(self, ids: Tensor, slots: Tensor) -> Tensor:
        distinct, columns = slots.unique(return_inverse=True)
        logs = self.entities.times(ids, self.spread[distinct].T.contiguous()).add_(_FLOOR).log_()
        if len(ids) == 1 and slots.shape[1] == 1:
            return logs[0].T.contiguous()[columns[:, 0]]
        rows, width = torch.broadcast_shapes(ids.shape, slots.shape)
        picks = columns.expand(rows, width)[..., None]
        return logs.expand(rows, width, -1).gather(2, picks)[..., 0]
