"""Embedding tables whose gradients stay as small as the rows looked up."""

import torch
from torch import Tensor, nn

from kgzoo.distributed.shard import Shard
from kgzoo.errors import KgzooError
from kgzoo.model.manifolds import geoopt


class Table(nn.Module):
    """One learned row for each id.

    With a `manifold`, a row is a point's tangent vector at the origin. Any value is then a valid
    point, so no optimiser can push one off the manifold.
    """

    def __init__(self, initial: Tensor, manifold: geoopt.Manifold | None = None) -> None:
        super().__init__()
        self.weight = nn.Parameter(initial)
        self.manifold = manifold
        # While the trainer keeps a list here, each lookup is a leaf that collects its own gradient.
        self.lookups: list[tuple[Tensor, Tensor]] | None = None
        self.shard: Shard | None = None
        """Set where several processes each hold some of the rows."""

    def forward(self, ids: Tensor) -> Tensor:
        """The rows for `ids`: the shape of `ids`, then the shape of a row."""
        weight = self.weight if self.lookups is None else self.weight.detach()
        flat = ids.reshape(-1)
        rows = self.shard.select(weight, flat) if self.shard else weight.index_select(0, flat)
        rows = rows.view(ids.shape + weight.shape[1:])
        if self.lookups is not None:
            self.lookups.append((flat, rows.requires_grad_()))
        return rows

    def squares(self, rows: Tensor) -> Tensor:
        """The squared magnitudes of the numbers in rows that were looked up."""
        return rows.square()

    def points(self) -> Tensor:
        """All rows, as points on the manifold."""
        rows = self.weight.detach()
        return rows if self.manifold is None else self.manifold.expmap0(rows)


class ComplexTable(Table):
    """A row has its real parts, then its imaginary parts."""

    def __init__(self, initial: Tensor) -> None:
        if initial.shape[-1] % 2:
            raise KgzooError("this scorer pairs its numbers, so --dim must be even")
        super().__init__(initial)

    def squares(self, rows: Tensor) -> Tensor:
        return torch.add(*rows.square().chunk(2, -1))


class ComputedTable(Table):
    """Rows that their scorer computes, and assigns to `weight`. They are not saved."""

    def __init__(self) -> None:
        super().__init__(torch.empty(0))
        del self.weight
        self.register_buffer("weight", None, persistent=False)
