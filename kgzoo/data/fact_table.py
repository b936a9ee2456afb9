"""Facts of any arity, as ids."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

HEAD, RELATION, TAIL = 0, 1, 2
ABSENT = -1


@dataclass(frozen=True)
class FactTable:
    """Fact `i` is `triples[i]` with the (role, value) rows `offsets[i]:offsets[i + 1]`.

    A fact's qualifiers are sorted, so facts that list them in another order are equal.
    """

    triples: Tensor  # [facts, 3]: head, relation, tail
    qualifiers: Tensor  # [qualifiers, 2]
    offsets: Tensor  # [facts + 1]
    weights: Tensor | None = None  # [facts]: what each counts for in the loss

    @classmethod
    def from_widths(cls, triples: Tensor, qualifiers: Tensor, widths: Tensor) -> "FactTable":
        return cls(triples, qualifiers, torch.cat([widths.new_zeros(1), widths.cumsum(0)]))

    @classmethod
    def sorting_qualifiers(cls, triples: Tensor, qualifiers: Tensor, widths: Tensor) -> "FactTable":
        if len(qualifiers) > 1 and len(qualifiers) > widths.count_nonzero():
            owned = torch.cat([torch.repeat_interleave(widths)[:, None], qualifiers], 1)
            qualifiers = qualifiers[group_rows(owned).argsort()]
        return cls.from_widths(triples, qualifiers, widths)

    @classmethod
    def concat(cls, tables: Sequence["FactTable"]) -> "FactTable":
        parts = [(table.triples, table.qualifiers, table.widths) for table in tables]
        joined = cls.from_widths(*(torch.cat(column) for column in zip(*parts, strict=True)))
        if all(table.weights is None for table in tables):
            return joined
        unset = [torch.full((len(x),), torch.nan, device=x.device) for x in tables]
        given = [x if t.weights is None else t.weights for t, x in zip(tables, unset, strict=True)]
        return joined.weighted(torch.cat(given))

    def weighted(self, weights: Tensor | None) -> "FactTable":
        """A fact whose weight is NaN gets the mean of the others."""
        if weights is not None:
            weights = weights.where(~weights.isnan(), weights.nanmean().nan_to_num(1)).float()
        return replace(self, weights=weights)

    def __len__(self) -> int:
        return len(self.triples)

    def __getitem__(self, rows: Tensor) -> "FactTable":
        starts = self.offsets[:-1][rows]
        widths = self.offsets[1:][rows] - starts
        _, members = expand_ranges(starts, widths)
        facts = FactTable.from_widths(self.triples[rows], self.qualifiers[members], widths)
        return facts if self.weights is None else replace(facts, weights=self.weights[rows])

    @property
    def widths(self) -> Tensor:
        """Each fact's number of qualifiers."""
        return self.offsets.diff()

    @property
    def device(self) -> torch.device:
        return self.triples.device

    def tensors(self) -> dict[str, Tensor]:
        return {name: tensor for name, tensor in vars(self).items() if tensor is not None}

    def to(self, device: torch.device) -> "FactTable":
        return FactTable(**{name: tensor.to(device) for name, tensor in self.tensors().items()})

    def padded_qualifiers(self, rows: Tensor, width: int) -> Tensor:
        """`[rows, width, 2]`, filled up with `ABSENT`."""
        members = self.offsets[rows, None] + torch.arange(width, device=self.device)
        absent = members >= self.offsets[rows + 1, None]
        return self.qualifiers[members.masked_fill(absent, 0)].masked_fill(
            absent[..., None], ABSENT
        )

    def by_width(self) -> Iterator[tuple[int, Tensor]]:
        """Each number of qualifiers, with the rows that have it."""
        widths = self.widths
        for width in widths.unique().tolist():
            yield width, (widths == width).nonzero()[:, 0]

    def entity_mentions(self) -> tuple[Tensor, Tensor]:
        """Every mention of an entity: its fact's row, and the entity."""
        rows = torch.arange(len(self), device=self.device)
        return (
            torch.cat([rows, rows, rows.repeat_interleave(self.widths)]),
            torch.cat([self.triples[:, HEAD], self.triples[:, TAIL], self.qualifiers[:, 1]]),
        )

    def has_last_mention(self) -> Tensor:
        """Whether each fact is the last to mention its relation or one of its entities or roles."""
        is_last = torch.zeros_like(self.widths, dtype=torch.bool)
        relations = torch.arange(len(self), device=self.device), self.triples[:, RELATION]
        roles = torch.repeat_interleave(self.widths), self.qualifiers[:, 0]
        for rows, ids in self.entity_mentions(), relations, roles:
            if len(ids):
                last = ids.new_zeros(int(ids.max()) + 1).scatter_reduce_(0, ids, rows, "amax")
                is_last[last[ids]] = True
        return is_last

    def spread_sample(self, most: int) -> "FactTable":
        """At most so many facts, at even steps."""
        return self[torch.arange(0, len(self), math.ceil(len(self) / most), device=self.device)]

    def sharing_an_end(self, others: "FactTable") -> "FactTable":
        """Those with the head or the tail of one of `others`. No other answers their queries."""
        is_kept = torch.zeros(len(self), dtype=torch.bool, device=self.device)
        for end in (HEAD, TAIL) if len(self) else ():
            own = self.triples[:, end]
            is_kept |= others.triples[:, end].bincount(minlength=int(own.max()) + 1).bool()[own]
        return self[is_kept.nonzero()[:, 0]]

    def main_triples(self) -> "FactTable":
        return FactTable(self.triples, self.qualifiers[:0], torch.zeros_like(self.offsets))

    def groups(self) -> Tensor:
        """Numbers the distinct facts from 0."""
        groups, count = torch.empty_like(self.widths), 0
        for width, rows in self.by_width():
            qualifiers = self.padded_qualifiers(rows, width).flatten(1)
            groups[rows] = own = count + group_rows(torch.cat([self.triples[rows], qualifiers], 1))
            count = int(own.max()) + 1
        return groups

    def distinct(self) -> "FactTable":
        """Each fact once, in order of first appearance, and with the mean of its weights."""
        if not len(self):
            return self
        rows, order = first_of_groups(groups := self.groups()).sort()
        if self.weights is None:
            return self[rows]
        means = groups.bincount(self.weights.double()) / groups.bincount()
        return self[rows].weighted(means[order])

    def isin(self, other: "FactTable") -> Tensor:
        groups = FactTable.concat([self, other]).groups()
        present = torch.zeros_like(groups, dtype=torch.bool)
        return present.index_fill_(0, groups[len(self) :], True)[groups[: len(self)]]


def expand_ranges(starts: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """For every member of the given ranges: which range it is in, and the member."""
    owner = torch.repeat_interleave(lengths)
    shift = starts - (lengths.cumsum(0) - lengths)
    return owner, torch.arange(len(owner), device=owner.device) + shift[owner]


def group_rows(keys: Tensor) -> Tensor:
    """Numbers the distinct rows of non-negative `keys` from 0, exactly, in lexical order."""
    # Packing columns into one integer is far faster than `unique(dim=0)`.
    packed, span = keys.new_zeros(len(keys)), 1
    for column, size in zip(keys.unbind(1), (keys.amax(0) + 1).tolist(), strict=True):
        if span * size >= 2**63:
            packed, span = packed.unique(return_inverse=True)[1], len(keys)
        packed, span = packed * size + column, span * size
    groups: Tensor = packed.unique(return_inverse=True)[1]
    return groups


def first_of_groups(groups: Tensor) -> Tensor:
    """The first row of each group, for groups numbered from 0. One that has none gets the end."""
    rows = torch.arange(len(groups), device=groups.device)
    first = rows.new_full((int(groups.max()) + 1,), len(groups))
    return first.scatter_reduce_(0, groups, rows, "amin")
