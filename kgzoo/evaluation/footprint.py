"""How many numbers a scorer holds for each score, which decides how large a tile may be."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from kgzoo.model.model import Model
from kgzoo.model.queries import Queries

# Primes, so that a tensor's size shows whether it runs over both queries and candidates.
_ROWS, _COLUMNS = 13, 17
_TENSORS_AT_ONCE = 4
_FEWEST_FLOATS = 16


def most_floats(model: Model) -> int:
    """For a scorer that makes a vector for each score."""
    return _TENSORS_AT_ONCE * model.dim


@torch.inference_mode()
def measured_floats(model: Model, queries: Queries) -> int:
    """Watches the scorer at work on a small tile of the first query."""
    first = torch.zeros(_ROWS * _COLUMNS, dtype=torch.long, device=model.device)
    sample, candidates = model.orient(queries[first[:_ROWS]]), first[None, :_COLUMNS]
    with _Widest(model.dim) as widest:
        model.score(sample, candidates)
    return max(_FEWEST_FLOATS, _TENSORS_AT_ONCE * widest.floats)


class _Widest(TorchFunctionMode):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.floats, self._dim = 0, dim

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        result = function(*args, **(kwargs or {}))
        if isinstance(result, Tensor) and not result.numel() % (_ROWS * _COLUMNS):
            unseen = self._dim if function is torch.einsum else 0  # it makes tensors of its own
            self.floats = max(self.floats, unseen, result.numel() // (_ROWS * _COLUMNS))
        return result
