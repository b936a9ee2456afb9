"""Turns a backward pass into updates of the rows that it touched."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from kgzoo.model.table import Table
from kgzoo.registry.settings import Settings
from kgzoo.training.interfaces import Optimizer


class Updater:
    """Tables are updated by rows, so a step's cost does not grow with their size."""

    def __init__(self, scorer: nn.Module, settings: Settings) -> None:
        tables = {id(each.weight): each for each in scorer.modules() if isinstance(each, Table)}
        self._parameters = []
        for parameter in filter(lambda each: each.requires_grad, scorer.parameters()):
            table = tables.get(id(parameter))
            matrix = parameter.detach().view(len(parameter) if parameter.dim() else 1, -1)
            optimizer = settings.create("optimizer", matrix, table and table.manifold)
            self._parameters.append(_Parameter(parameter, optimizer, table))

    @contextmanager
    def step(self) -> Iterator[None]:
        """Applies the gradients of the backward passes made inside."""
        for parameter in self._parameters:
            parameter.record([])
        try:
            yield
            with torch.no_grad():
                for parameter in self._parameters:
                    parameter.update()
        finally:
            for parameter in self._parameters:
                parameter.record(None)


class _Parameter:
    def __init__(self, parameter: nn.Parameter, optimizer: Optimizer, table: Table | None) -> None:
        self.parameter, self.optimizer, self.table = parameter, optimizer, table
        self._scratch = torch.empty(
            len(optimizer.weight), dtype=torch.long, device=parameter.device
        )

    def record(self, lookups: list[tuple[Tensor, Tensor]] | None) -> None:
        if self.table is not None:
            self.table.lookups = lookups

    def update(self) -> None:
        lookups = self.table.lookups if self.table is not None else None
        found = [(ids, rows.grad) for ids, rows in lookups or () if rows.grad is not None]
        if self.parameter.grad is not None:  # used whole, not looked up
            found.append(
                (torch.arange(len(self._scratch), device=self._scratch.device), self.parameter.grad)
            )
            self.parameter.grad = None
        if not found:
            return
        rows, places = self._distinct(torch.cat([ids for ids, _ in found]))
        width = self.optimizer.weight.shape[1]
        gradients = torch.cat([gradient.reshape(-1, width) for _, gradient in found])
        self.optimizer.step(
            rows, gradients.new_zeros(len(rows), width).index_add_(0, places, gradients)
        )

    def _distinct(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """As `unique` with its inverse, but without a sort: each id keeps its last mention."""
        mentions = torch.arange(len(ids), device=ids.device)
        self._scratch.scatter_reduce_(0, ids, mentions, "amax", include_self=False)
        last = self._scratch.index_select(0, ids)
        is_last = last == mentions
        return ids[is_last], is_last.cumsum(0).sub_(1).index_select(0, last)
