"""Facts with one slot asked for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from kgzoo.data.fact_table import ABSENT, FactTable
from kgzoo.model.facts import Facts, Qualifiers

_MOST_QUALIFIERS_IN_BATCH = 2**19


@dataclass(frozen=True)
class Queries:
    """True facts, and the slot (head, tail, relation or qualifier) that is to be predicted."""

    slot: str
    facts: Facts
    pool: Tensor | None = None
    """The ascending ids that are candidates, such as one domain's; None is all."""

    def __len__(self) -> int:
        return len(self.facts.head)

    def __getitem__(self, rows: int | slice | Tensor) -> "Queries":
        return Queries(self.slot, self.facts.map(lambda ids: ids[rows]), self.pool)

    def within(self, pool: Tensor | None) -> "Queries":
        """With only those candidates that are in `pool` too."""
        if pool is not None and self.pool is not None:
            pool = pool[torch.isin(pool, self.pool)]
        return self if pool is None else replace(self, pool=pool)

    @property
    def answers(self) -> Tensor:
        """`[B, 1]`: the true id in the open slot."""
        if self.slot == "qualifier":
            return self.facts.qualifiers[-1].value[..., 0]
        answers: Tensor = getattr(self.facts, self.slot)
        return answers

    def fill(self, candidates: Tensor) -> Facts:
        """The facts with `candidates`, `[1, C]` or `[B, C]`, in the open slot."""
        if self.slot == "qualifier":
            *fixed, asked = self.facts.qualifiers
            return replace(
                self.facts, qualifiers=(*fixed, replace(asked, value=candidates[..., None]))
            )
        filled: dict[str, Any] = {self.slot: candidates}
        return replace(self.facts, **filled)

    def keys(self) -> Tensor:
        """`[B, n]`: equal rows ask the same question. The relation comes first."""
        facts = self.fill(torch.zeros_like(self.answers))
        pairs = [ids[:, 0] for block in facts.qualifiers for ids in (block.role, block.value)]
        return torch.cat([facts.relation, facts.head, facts.tail, *pairs], 1)


def open_slot(
    table: FactTable, rows: Tensor, slot: str, width: int, position: Tensor | None = None
) -> Queries:
    """Queries for `rows`, with their first `width` qualifiers.

    For the qualifier slot, `position` says which of each fact's qualifiers is asked for.
    """
    head, relation, tail = (ids.index_select(0, rows)[:, None] for ids in table.triples.T)
    if not width:
        return Queries(slot, Facts(head, relation, tail))
    pairs = table.padded_qualifiers(rows, width)
    blocks = [pairs]
    if slot == "qualifier":
        assert position is not None
        others = torch.arange(width - 1, device=table.device).expand(len(rows), -1)
        picks = others + (others >= position[:, None]), position[:, None]
        blocks = [pairs.take_along_dim(pick[..., None], 1) for pick in picks]
    qualifiers = tuple(_block(block, head) for block in blocks if block.shape[1])
    return Queries(slot, Facts(head, relation, tail, qualifiers))


def every_query(table: FactTable, rows: Tensor, slot: str, width: int) -> tuple[Tensor, Queries]:
    """The queries of one slot, each with its row: one for a fact, or for each qualifier."""
    position = None
    if slot == "qualifier":
        position = torch.arange(width, device=table.device).repeat(len(rows))
        rows = rows.repeat_interleave(width)
    return rows, open_slot(table, rows, slot, width, position)


def query_batches(table: FactTable, slot: str) -> Iterator[tuple[Tensor, Queries]]:
    """`every_query` for each number of qualifiers, in several batches where facts have many."""
    for width, rows in table.by_width():
        if slot != "qualifier":
            yield every_query(table, rows, slot, width)
        elif width:
            for part in rows.split(max(1, _MOST_QUALIFIERS_IN_BATCH // width**2)):
                yield every_query(table, part, slot, width)


def _block(pairs: Tensor, head: Tensor) -> Qualifiers:
    role, value = pairs[:, None].unbind(-1)
    present = role != ABSENT
    # Padding repeats the head, so that it touches no row that the fact does not touch anyway.
    return Qualifiers(role.clamp(min=0), value.where(present, head[..., None]), present)
