"""Which candidates complete a known fact."""

from dataclasses import replace

import torch
from torch import Tensor

from kgzoo.data.fact_table import FactTable, expand_ranges
from kgzoo.model.queries import Queries, every_query

_MULTIPLIER_BITS = 62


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
        width = None
        if self._filter == "triple" and queries.slot != "qualifier":
            queries = replace(queries, facts=replace(queries.facts, qualifiers=()))
        else:
            width = sum(block.role.shape[2] for block in queries.facts.qualifiers)
        if (queries.slot, width) not in self._indexes:
            facts = self._facts.main_triples() if width is None else self._facts
            rows = (facts.widths == (width or 0)).nonzero()[:, 0]
            _, answered = every_query(facts, rows, queries.slot, width or 0)
            self._indexes[queries.slot, width] = _Index(answered)
        return self._indexes[queries.slot, width].find(queries.keys())


class _Index:
    """Questions in order of a hash. Equal hashes are then compared, so the result is exact."""

    def __init__(self, answered: Queries) -> None:
        keys, generator = answered.keys(), torch.Generator().manual_seed(0)
        self._multipliers = torch.randint(
            2**_MULTIPLIER_BITS, keys.shape[1:], generator=generator, device="cpu"
        ).to(keys.device)
        self._hashes, order = self._hash(keys).sort()
        self._keys, self._answers = keys[order], answered.answers[order, 0]

    def find(self, keys: Tensor) -> tuple[Tensor, Tensor]:
        hashes = self._hash(keys)
        starts = torch.searchsorted(self._hashes, hashes)
        ends = torch.searchsorted(self._hashes, hashes, right=True)
        query, member = expand_ranges(starts, ends - starts)
        same = (keys[query] == self._keys[member]).all(1)
        return query[same], self._answers[member[same]]

    def _hash(self, keys: Tensor) -> Tensor:
        return (keys * self._multipliers).sum(1)
