"""A step's loss, and its gradient for just the rows that it looked up."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from kgzoo.model.model import Gradients
from kgzoo.model.table import Table

Part = tuple[Tensor, Tensor]  # row ids, which may repeat, and a gradient for each

# Up to this many numbers in a part, one call for all parts is worth copying them together.
_LARGEST_JOINED = 2**15


def learned_parameters(scorer: nn.Module) -> list[tuple[nn.Parameter, Table | None]]:
    tables = {id(each.weight): each for each in scorer.modules() if isinstance(each, Table)}
    return [(each, tables.get(id(each))) for each in scorer.parameters() if each.requires_grad]


def as_matrix(tensor: Tensor) -> Tensor:
    return tensor.reshape(len(tensor) if tensor.dim() else 1, -1)


class RowGradients:
    def __init__(self, scorer: nn.Module) -> None:
        self._parameters = learned_parameters(scorer)

    def __call__(self, compute: Callable[[], Tensor]) -> tuple[Tensor, Gradients]:
        """The scalar that `compute` makes from the scorer, and its gradients."""
        lookups: list[list[tuple[Tensor, Tensor]]] = [[] for _ in self._parameters]
        try:
            self._record(lookups)
            with torch.enable_grad():
                loss = compute()
        finally:
            self._record([None] * len(lookups))
        if not loss.requires_grad:
            return loss, {}
        # A parameter may also be used whole, as a layer's weights are; then it has no ids.
        sources: list[tuple[int, Tensor | None, Tensor]] = []
        for index, (parameter, _) in enumerate(self._parameters):
            sources += [(index, ids, rows) for ids, rows in lookups[index]]
            sources.append((index, None, parameter))
        gradients = torch.autograd.grad(loss, [leaf for *_, leaf in sources], allow_unused=True)
        parts = defaultdict(list)
        for (index, ids, _), gradient in zip(sources, gradients, strict=True):
            if gradient is not None:
                if ids is None:
                    ids = torch.arange(len(as_matrix(gradient)), device=gradient.device)
                parts[index].append((ids, gradient.reshape(len(ids), -1)))
        return loss.detach(), {index: _join(each) for index, each in parts.items()}

    def _record(self, lookups: Sequence[list[tuple[Tensor, Tensor]] | None]) -> None:
        for (_, table), made in zip(self._parameters, lookups, strict=True):
            if table is not None:
                table.lookups = made


def _join(parts: list[Part]) -> list[Part]:
    if len(parts) == 1 or max(rows.numel() for _, rows in parts) > _LARGEST_JOINED:
        return parts
    return [(torch.cat([ids for ids, _ in parts]), torch.cat([rows for _, rows in parts]))]
