"""Compiles the whole step into one graph of fixed shapes, which on a GPU is a CUDA graph."""

__lazy_modules__ = ["platformdirs", "torch.fx.experimental.proxy_tensor"]

import logging
import os
from collections.abc import Callable
from typing import Any

import torch
from platformdirs import user_cache_path
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx

from kgzoo.ops.distinct import tracing
from kgzoo.training.batches import TrainingBatch
from kgzoo.training.state import Stateful
from kgzoo.training.step import TrainingStep

log = logging.getLogger(__name__)

# A CUDA graph is warmed up, then recorded, then replayed, and each of them can fail.
_CALLS_UNTIL_REPLAY = 3
_CPU_OPTIONS = {
    "cpp_wrapper": True,
    # Rows are short, and a masked vector for their ends is slower than single numbers.
    "cpp.enable_loop_tail_vec": False,
    # Otherwise, what holds for a whole row of scores is worked out again for each of them.
    "realize_opcount_threshold": 6,
}


class CompiledStep(Stateful):
    """Compiles once, for the shapes of the first batch. A batch of other shapes runs eagerly."""

    def __init__(self, step: TrainingStep) -> None:
        self._step = step
        self.sizes: dict[str, int] = {}
        """For `BatchSampler.epoch`."""
        self._shapes: str | None = None
        self._graph: Callable[[list[Tensor]], Tensor] | None = None
        self._calls, self._has_failed = 0, False
        # torch would keep the compiled code with the temporary files, which do not last.
        os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(user_cache_path("kgzoo") / "compiled"))

    def state_dict(self) -> dict[str, Any]:
        """Padding changes the samples, so a resumed training must pad as the first one did."""
        return {"sizes": self.sizes, "_shapes": self._shapes}

    def __call__(self, batch: TrainingBatch) -> Tensor:
        tensors = _tensors(batch)
        shapes = str([tuple(tensor.shape) for tensor in tensors])
        self._shapes = self._shapes or shapes
        if self._has_failed or shapes != self._shapes:
            return self._step(batch)
        self._calls += 1
        try:
            self._graph = self._graph or self._compile(batch)
            with torch.no_grad():
                return self._graph(tensors)
        except Exception as error:  # most often, there is no C++ compiler
            if self._calls > _CALLS_UNTIL_REPLAY:
                raise
            cause = str(error).strip().partition("\n")[0]
            log.warning("Training without compiling, more slowly: %s", cause)
        self._has_failed = True
        return self._step(batch)

    def _compile(self, example: TrainingBatch) -> Callable[[list[Tensor]], Tensor]:
        def step(tensors: list[Tensor]) -> Tensor:
            following = iter(tensors)
            self._step.updater.view_parameters()
            return self._step(example.map(lambda _: next(following)))

        log.info("Compiling the training step, which takes a minute or two the first time.")
        device = example.triples.device
        # Whatever a plugin works out on its first call must come from real tensors.
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            self._step.gradients(example)
        # A trace takes in the backward pass, and any Python in plugins. A fake one changes nothing.
        try:
            with tracing():
                trace = make_fx(step, tracing_mode="fake", _allow_non_fake_inputs=True)
                traced = trace(_tensors(example))
        finally:
            self._step.updater.view_parameters()
        options = _CPU_OPTIONS if device.type == "cpu" else {"triton.cudagraphs": True}
        return torch.compile(traced, dynamic=False, fullgraph=True, options=dict(options))


def _tensors(batch: TrainingBatch) -> list[Tensor]:
    """Contiguous, since the compiled code is also made for their strides."""
    tensors: list[Tensor] = []

    def keep(tensor: Tensor) -> Tensor:
        tensors.append(tensor.contiguous())
        return tensor

    batch.map(keep)
    return tensors
