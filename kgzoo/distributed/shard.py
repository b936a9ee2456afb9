"""A process's rows of the entities' tables, and its way to the rows that other processes hold."""

from collections.abc import Sequence

import torch
from torch import Tensor

from kgzoo.distributed.group import ProcessGroup
from kgzoo.errors import KgzooError

_SPARE_ROOM = 1.2


class RowExchange:
    """Some entities' way from their owners to this process, and back. All processes take part.

    A message takes about as long whatever its size, so all tables share one each way.
    """

    ids: Tensor
    """Those that this process has asked for, ascending."""
    sent_rows: Tensor
    """Its own rows that the processes have asked for."""

    def __init__(self, group: ProcessGroup, weights: Sequence[Tensor]) -> None:
        self._group, self._weights, self._room = group, weights, 0
        self._fetched: Sequence[Tensor] = ()

    def fetch(self, ids: Tensor) -> None:
        self.ids = ids.unique()
        owners, self._by_owner = (self.ids % self._group.size).sort(stable=True)
        self._ask(self.ids[self._by_owner] // self._group.size, owners)
        own = [weight.detach().index_select(0, self.sent_rows) for weight in self._weights]
        widths = [rows.shape[1:].numel() for rows in own]
        joined = torch.cat([x.view(len(x), n) for x, n in zip(own, widths, strict=True)], 1)
        rows = self._group.all_to_all(joined, self._sent, self._received)
        self._fetched = torch.empty_like(rows).index_copy_(0, self._by_owner, rows).split(widths, 1)

    def select(self, table: int, weight: Tensor, axis: int, ids: Tensor) -> Tensor:
        """The rows of fetched entities, or of this process's own."""
        fetched, places = self._fetched[table], self._places(ids)
        if torch.equal(self.ids[places], ids) and not weight.requires_grad:
            return fetched.index_select(0, places).view(len(ids), *weight.shape[1:])
        places = self._group.places(ids)
        rows, others = weight.index_select(0, places.clamp(min=0)), (places < 0).nonzero()[:, 0]
        found = fetched.index_select(0, self.find(ids[others]))
        return rows.index_copy_(0, others, found.view(len(others), *weight.shape[1:]))

    def to_owners(self, rows: Tensor) -> Tensor:
        """Takes a row for each of `ids`, and gives one for each of `sent_rows`."""
        return self._group.all_to_all(
            rows.index_select(0, self._by_owner), self._received, self._sent
        )

    def find(self, ids: Tensor) -> Tensor:
        if not torch.equal(self.ids[places := self._places(ids)], ids):
            raise needs_all_entities()
        return places

    def _places(self, ids: Tensor) -> Tensor:
        return torch.searchsorted(self.ids, ids.contiguous()).clamp_(max=len(self.ids) - 1)

    def _ask(self, rows: Tensor, owners: Tensor) -> None:
        """Messages have an agreed room, which spares one for their sizes. They begin with the most
        that their sender needs, so that all processes widen it together."""
        counts, ones = owners.bincount(minlength=self._group.size), [1] * self._group.size
        self._received = counts.tolist()
        while True:
            message = rows.new_full((len(counts), 1 + self._room), -1)
            message[:, 0] = max(self._received)
            if max(self._received) <= self._room:
                is_used = torch.arange(self._room, device=rows.device) < counts[:, None]
                message[:, 1:][is_used] = rows
            needs, asked = self._group.all_to_all(message, ones, ones).tensor_split([1], 1)
            if (most := int(needs.max())) <= self._room:
                break
            self._room = int(most * _SPARE_ROOM)
        self._sent, self.sent_rows = (asked >= 0).sum(1).tolist(), asked[asked >= 0]


def needs_all_entities() -> KgzooError:
    return KgzooError(
        "a plugin reads entities other than those that it is given, so their table cannot be "
        "divided among processes; run it in one process"
    )
