"""Embedding tables whose gradients stay as small as the rows looked up."""

__lazy_modules__ = ["kgzoo.model.manifolds"]

from collections.abc import Callable
from typing import Literal

import torch
from torch import Tensor, nn

from kgzoo.errors import KgzooError
from kgzoo.model.encoder import Encoder
from kgzoo.model.manifolds import geoopt

Sort = Literal["entities", "relations", "roles"]


class Table(Encoder):
    """One learned row for each id. `rows` says what they stand for, if its length does not.

    With a `manifold`, a row is a point's tangent vector at the origin. Any value is then a valid
    point, so no optimiser can push one off the manifold.
    """

    def __init__(
        self, initial: Tensor, manifold: geoopt.Manifold | None = None, rows: Sort | None = None
    ) -> None:
        super().__init__(manifold)
        self.weight, self.rows = nn.Parameter(initial), rows
        # While the trainer keeps a list here, each lookup is a leaf that collects its own gradient.
        self.lookups: list[tuple[Tensor, Tensor]] | None = None
        self.select: Callable[[Tensor, int, Tensor], Tensor] = torch.index_select
        """Replaced where `weight` holds only some of the rows."""

    def forward(self, ids: Tensor) -> Tensor:
        """The rows for `ids`: the shape of `ids`, then the shape of a row."""
        weight = self.weight if self.lookups is None else self.weight.detach()
        flat = ids.reshape(-1)
        rows = self.select(weight, 0, flat).view(ids.shape + weight.shape[1:])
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

    def __init__(self, initial: Tensor, rows: Sort | None = None) -> None:
        if initial.shape[-1] % 2:
            raise KgzooError("this scorer pairs its numbers, so --dim must be even")
        super().__init__(initial, rows=rows)

    def squares(self, rows: Tensor) -> Tensor:
        return torch.add(*rows.square().chunk(2, -1))


class ComputedTable(Table):
    """Rows that their scorer computes, and assigns to `weight`. They are not saved."""

    def __init__(self) -> None:
        super().__init__(torch.empty(0))
        del self.weight
        self.register_buffer("weight", None, persistent=False)
