"""A process's rows of a table, and its way to the rows that other processes hold."""

import torch
from torch import Tensor

from kgzoo.distributed.group import ProcessGroup
from kgzoo.errors import KgzooError


class RowExchange:
    """Some entities' way from their owners to this process, and back. All processes make one."""

    def __init__(self, group: ProcessGroup, ids: Tensor) -> None:
        self._group, self.ids = group, ids.unique()
        owners, self._by_owner = (self.ids % group.size).sort(stable=True)
        counts, ones = owners.bincount(minlength=group.size), [1] * group.size
        self._received, self._sent = counts.tolist(), group.all_to_all(counts, ones, ones).tolist()
        self.sent_rows = self.to_owners(self.ids // group.size)

    def fetch(self, weight: Tensor) -> Tensor:
        """The rows for `ids`, from each process's own `weight`."""
        rows = self._group.all_to_all(
            weight.index_select(0, self.sent_rows), self._sent, self._received
        )
        return torch.empty_like(rows).index_copy_(0, self._by_owner, rows)

    def to_owners(self, rows: Tensor) -> Tensor:
        """Takes a row for each of `ids`, and gives one for each of `sent_rows`."""
        return self._group.all_to_all(
            rows.index_select(0, self._by_owner), self._received, self._sent
        )

    def find(self, ids: Tensor) -> Tensor:
        places = torch.searchsorted(self.ids, ids.contiguous()).clamp_(max=len(self.ids) - 1)
        if not torch.equal(self.ids[places], ids):
            raise needs_all_entities()
        return places


class Shard:
    exchange: RowExchange

    def __init__(self, group: ProcessGroup) -> None:
        self._group = group

    def fetch(self, exchange: RowExchange, weight: Tensor) -> None:
        self.exchange, self._received = exchange, exchange.fetch(weight.detach())

    def select(self, weight: Tensor, axis: int, ids: Tensor) -> Tensor:
        places = self._group.places(ids)
        rows, others = weight.index_select(0, places.clamp(min=0)), (places < 0).nonzero()[:, 0]
        if len(others):
            rows.index_copy_(
                0, others, self._received.index_select(0, self.exchange.find(ids[others]))
            )
        return rows


def needs_all_entities() -> KgzooError:
    return KgzooError(
        "a plugin reads entities other than those that it is given, so their table cannot be "
        "divided among processes; run it in one process"
    )
