"""Which candidates complete a known fact."""

from dataclasses import replace
from functools import cached_property

import torch
from torch import Tensor

from kgzoo.data.fact_table import FactTable, expand_ranges
from kgzoo.model.facts import Facts
from kgzoo.model.queries import Queries, open_slot

_MULTIPLIERS = 0x2545F4914F6CDD1D, 0x632BE59BD9B4E019, 0x1CE4E5B9BF58476D


class KnownFacts:
    """Indexes the facts once for each slot and number of qualifiers that is asked about."""

    def __init__(self, facts: FactTable, filter: str) -> None:
        self._facts = facts
        self._filter = filter
        self._indexes: dict[tuple[str, int | None], _Index] = {}

    def answers(self, queries: Queries) -> tuple[Tensor, Tensor]:
        """Pairs (query, candidate) that the filter removes, in order of query.

        The queries must have one number of qualifiers. The `triple` filter cannot tell a
        qualifier's candidates apart, since all leave the main triple as it is; there it acts as
        `fact` does.
        """
        if self._filter == "none":
            return self._facts.offsets[:0], self._facts.offsets[:0]
        if self._filter == "triple" and queries.slot != "qualifier":
            query, _, answer = self._by_main_triple(queries.slot, queries.facts)
        else:
            width = sum(block.role.shape[2] for block in queries.facts.qualifiers)
            query, _, answer = self._index(queries.slot, width).find(queries)
        return query, answer

    def _by_main_triple(self, slot: str, facts: Facts) -> tuple[Tensor, Tensor, Tensor]:
        return self._index(slot, None).find(Queries(slot, replace(facts, qualifiers=())))

    def _index(self, slot: str, width: int | None) -> "_Index":
        """Of the facts with so many qualifiers or, for None, of all their main triples."""
        if (slot, width) not in self._indexes:
            facts = self._facts.main_triples() if width is None else self._facts
            self._indexes[slot, width] = _Index(facts, slot, width or 0)
        return self._indexes[slot, width]


class EntailedFacts(KnownFacts):
    """What is no news: a known fact, with or without any of its qualifiers."""

    def __init__(self, facts: FactTable) -> None:
        super().__init__(facts, "triple")

    def answers(self, queries: Queries) -> tuple[Tensor, Tensor]:
        facts, is_qualifier = queries.facts, queries.slot == "qualifier"
        query, row, answer = self._by_main_triple("tail" if is_qualifier else queries.slot, facts)
        kept = answer == facts.tail[query, 0] if is_qualifier else slice(None)
        query, row, answer = query[kept], row[kept], answer[kept]
        for block in facts.qualifiers[: -1 if is_qualifier else None]:
            for role, value in zip(block.role[:, 0].T, block.value[:, 0].T, strict=True):
                kept = self._has_qualifier(row, role[query], value[query])
                query, row, answer = query[kept], row[kept], answer[kept]
        if not is_qualifier:
            return query, answer
        starts, ends = self._facts.offsets[row], self._facts.offsets[row + 1]
        match, member = expand_ranges(starts, ends - starts)
        role, value = self._facts.qualifiers[member].unbind(1)
        kept = role == facts.qualifiers[-1].role[query[match], 0, 0]
        return query[match][kept], value[kept]

    def _has_qualifier(self, row: Tensor, role: Tensor, value: Tensor) -> Tensor:
        pairs, keys = self._qualifier_keys
        code, is_any = _find(pairs, role << 32 | value)
        return is_any & _find(keys, row * len(pairs) + code)[1]

    @cached_property
    def _qualifier_keys(self) -> tuple[Tensor, Tensor]:
        """The distinct qualifiers, and each fact's by their place among those. Both ascend."""
        role, value = self._facts.qualifiers.unbind(1)
        pairs, codes = (role << 32 | value).unique(return_inverse=True)
        return pairs, torch.repeat_interleave(self._facts.widths) * len(pairs) + codes


def _find(ascending: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """Where each of `wanted` is, and whether it is there."""
    places = torch.searchsorted(ascending, wanted)
    return places, torch.searchsorted(ascending, wanted, right=True) > places


class _Index:
    """Questions in order of a hash. Equal hashes are then compared, so the result is exact.

    The hash is a sum over a fact's parts. So a fact's questions for each of its qualifiers need
    not be spelled out, which would take the square of their number.
    """

    def __init__(self, table: FactTable, slot: str, width: int) -> None:
        self._table, self._slot, self._width = table, slot, width
        rows = (table.widths == width).nonzero()[:, 0]
        if slot == "qualifier":
            facts = open_slot(table, rows, "tail", width).facts
            role, value = facts.qualifiers[0].role[:, 0], facts.qualifiers[0].value[:, 0]
            hashes = _hash(facts) - _hash_pair(role, value) + _hash_pair(role, 0)
        else:
            hashes = _hash_question(open_slot(table, rows, slot, width))
        self._hashes, order = hashes.flatten().sort()
        self._rows, self._positions = rows[order // hashes.shape[1]], order % hashes.shape[1]

    def find(self, queries: Queries) -> tuple[Tensor, Tensor, Tensor]:
        """For each match: the query, the fact's row, and what that fact has in the open slot."""
        hashes = _hash_question(queries)[:, 0]
        starts = torch.searchsorted(self._hashes, hashes)
        ends = torch.searchsorted(self._hashes, hashes, right=True)
        query, member = expand_ranges(starts, ends - starts)
        rows = self._rows[member]
        found = open_slot(self._table, rows, self._slot, self._width, self._positions[member])
        same = (queries.keys()[query] == found.keys()).all(1)
        return query[same], rows[same], found.answers[same, 0]


def _hash_question(queries: Queries) -> Tensor:
    return _hash(queries.fill(torch.zeros_like(queries.answers)))


def _hash(facts: Facts) -> Tensor:
    """`[B, 1]`"""
    first, second, third = _MULTIPLIERS
    hashes = facts.head * first + facts.relation * second + facts.tail * third
    for block in facts.qualifiers:
        hashes += _hash_pair(block.role, block.value).sum(2)
    return hashes


def _hash_pair(role: Tensor, value: Tensor | int) -> Tensor:
    """Not linear, or qualifiers could trade their values unnoticed."""
    first, second, third = _MULTIPLIERS
    mixed = ((role + 1) * first + value) * second
    return (mixed ^ mixed >> 29) * third
