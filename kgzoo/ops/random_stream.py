"""Random numbers that are no part of the host program's."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

_TAKE_A_GENERATOR = {
    *("rand", "randn", "randint", "randperm", "rand_like", "randn_like", "randint_like"),
    *("normal", "bernoulli", "multinomial", "uniform_", "normal_", "bernoulli_", "random_"),
    "kaiming_uniform_",
}


class PrivateRandomStream(TorchFunctionMode):
    """Gives this thread's random calls a generator of their own, the same every time.

    Seeding torch's global one and restoring it would make other threads repeat their numbers.
    """

    def __init__(self) -> None:
        super().__init__()
        self._generators: dict[torch.device, torch.Generator] = {}

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        named = dict(kwargs or {})
        if getattr(function, "__name__", "") in _TAKE_A_GENERATOR and not named.get("generator"):
            given = (x.device for x in (*args, *named.values()) if isinstance(x, Tensor))
            device = torch.device(named.get("device") or next(given, torch.get_default_device()))
            if device not in self._generators:
                self._generators[device] = torch.Generator(device).manual_seed(0)
            named["generator"] = self._generators[device]
        return function(*args, **named)
