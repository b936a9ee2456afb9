"""Compiles a step's forward and backward passes into one graph of fixed shapes.

With per-fact negatives a step is a thousand small operations, and most of its time goes to
dispatching them. With shared negatives it is arithmetic, and compiling gains nothing.
"""

__lazy_modules__ = ["torch.fx.experimental.proxy_tensor"]

import itertools
import logging
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx

from kgzoo.training.gradients import Differentiator, Gradients
from kgzoo.training.lessons import Lesson
from kgzoo.training.state import Stateful

log = logging.getLogger(__name__)

WATCHED_STEPS = 20
# A CUDA graph is warmed up, then recorded, then replayed, and each of them can fail.
_CALLS_UNTIL_REPLAY = 3


class CompiledDifferentiator(Stateful):
    """Watches the first steps, then compiles for the lessons that all of them had.

    Each of those is padded to the most rows seen. Further rows and rarer lessons run eagerly.
    """

    def __init__(self, eager: Differentiator) -> None:
        self._eager = eager
        self._watched: list[dict[str, int]] = []
        self._capacity: dict[str, int] = {}
        self._graph: Callable[[list[Tensor]], Gradients] | None = None
        self._has_tried = False

    def state_dict(self) -> dict[str, Any]:
        """Padding changes the rounding, so a resumed training must pad as the first one did."""
        return {"_watched": self._watched, "_capacity": self._capacity}

    def of_lessons(self, lessons: Sequence[Lesson]) -> list[Gradients]:
        by_shape: dict[str, Lesson] = {}
        for lesson in lessons:  # two domains can give two lessons of one shape
            keys = (f"{lesson.shape} {nth}" for nth in itertools.count())
            by_shape[next(key for key in keys if key not in by_shape)] = lesson
        if len(self._watched) < WATCHED_STEPS:
            self._watch(by_shape)
        if not self._capacity or not self._capacity.keys() <= by_shape.keys():
            return [self._eager.of_lessons(lessons)]
        padded = [_pad(by_shape[shape], rows) for shape, rows in self._capacity.items()]
        if not self._has_tried:
            self._has_tried = True
            self._compile(padded)
        if self._graph is None:
            return [self._eager.of_lessons(lessons)]
        with torch.no_grad():
            gradients = [self._graph([tensor for lesson in padded for tensor in lesson.tensors()])]
        rest = [
            _take(lesson, torch.arange(done, len(lesson.queries), device=lesson.weight.device))
            for shape, lesson in by_shape.items()
            if len(lesson.queries) > (done := self._capacity.get(shape, 0))
        ]
        return [*gradients, self._eager.of_lessons(rest)] if rest else gradients

    def _watch(self, by_shape: dict[str, Lesson]) -> None:
        per_fact = {shape: each for shape, each in by_shape.items() if each.is_per_fact}
        self._watched.append({shape: len(each.queries) for shape, each in per_fact.items()})
        if len(self._watched) < WATCHED_STEPS:
            return
        self._capacity = {
            shape: max(step[shape] for step in self._watched)
            for shape in per_fact
            if all(shape in step for step in self._watched)
        }

    def _compile(self, examples: Sequence[Lesson]) -> None:
        def differentiate(tensors: list[Tensor]) -> Gradients:
            following = iter(tensors)
            return self._eager.of_lessons(
                [each.map(lambda _: next(following)) for each in examples]
            )

        log.info("Compiling the training step, which takes a minute or two.")
        tensors = [tensor for lesson in examples for tensor in lesson.tensors()]
        try:
            # Tracing first puts the backward pass into the graph, and takes any Python in plugins.
            graph = torch.compile(
                make_fx(differentiate)(tensors),
                dynamic=False,
                fullgraph=True,
                options={"cpp_wrapper" if tensors[0].is_cpu else "triton.cudagraphs": True},
            )
            with torch.no_grad():
                for _ in range(1 if tensors[0].is_cpu else _CALLS_UNTIL_REPLAY):
                    graph(tensors)
        except Exception as error:  # most often, there is no C++ compiler
            log.warning(
                "Training without compiling, more slowly: %s", str(error).strip().partition("\n")[0]
            )
        else:
            self._graph = graph


def _take(lesson: Lesson, rows: Tensor) -> Lesson:
    columns = lesson.candidates.weight
    return lesson.map(lambda tensor: tensor if tensor is columns else tensor.index_select(0, rows))


def _pad(lesson: Lesson, capacity: int) -> Lesson:
    """The first `capacity` rows; missing ones repeat the last, and count for nothing."""
    rows, count = torch.arange(capacity, device=lesson.weight.device), len(lesson.queries)
    padded = _take(lesson, rows.clamp(max=count - 1))
    padded.weight[count:] = 0
    return padded
