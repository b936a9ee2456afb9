"""Batch size, epochs and validation interval for a graph's size, unless the user set them."""

import math
from dataclasses import dataclass

from kgzoo.registry.core_options import TrainOptions

_BATCH_SIZES = 128, 1024
_STEPS_PER_EPOCH = 16
# The usual epochs, unless they would make too few steps on a small graph or too many on a large.
_USUAL_EPOCHS = 24
_STEPS = 800, 5000
_EPOCHS = 10, 200
# Above so many facts, the epochs fall with the square root of their number.
MANY_FACTS, _FEWEST_EPOCHS = 3_000_000, 3
_VALIDATIONS = 10


@dataclass(frozen=True)
class Schedule:
    batch_size: int
    epochs: int
    validate_every: int


def plan_schedule(options: TrainOptions, train_facts: int) -> Schedule:
    facts = train_facts * (1 + options.reciprocal)
    batch_size = options.batch_size or _within(facts // _STEPS_PER_EPOCH, _BATCH_SIZES)
    epochs = options.epochs
    if epochs is None:
        steps = math.ceil(facts / batch_size)
        epochs = _within(math.ceil(_within(_USUAL_EPOCHS * steps, _STEPS) / steps), _EPOCHS)
        if train_facts > MANY_FACTS:
            epochs = max(_FEWEST_EPOCHS, round(epochs * math.sqrt(MANY_FACTS / train_facts)))
        epochs = math.ceil(epochs * options.epochs_scale)
    return Schedule(batch_size, epochs, options.validate_every or max(1, epochs // _VALIDATIONS))


def _within(value: int, limits: tuple[int, int]) -> int:
    return min(max(value, limits[0]), limits[1])
