"""Batch size, epochs and validation interval for a graph's size, unless the user set them."""

import math
from dataclasses import dataclass

from kgzoo.registry.core_options import TrainOptions

_BATCH_SIZES = 128, 1024
_STEPS_PER_EPOCH = 16
_FEWEST_EPOCHS = 30
# A small graph has few steps in an epoch, and so needs more epochs.
_FEWEST_STEPS = 800
_MOST_EPOCHS = 200
_VALIDATIONS = 10


@dataclass(frozen=True)
class Budget:
    batch_size: int
    epochs: int
    validate_every: int


def plan_budget(options: TrainOptions, train_facts: int) -> Budget:
    facts = train_facts * (1 + options.reciprocal)
    smallest, largest = _BATCH_SIZES
    batch_size = options.batch_size or min(max(facts // _STEPS_PER_EPOCH, smallest), largest)
    epochs = options.epochs
    if epochs is None:
        needed = math.ceil(_FEWEST_STEPS / math.ceil(facts / batch_size))
        epochs = min(max(needed, _FEWEST_EPOCHS), _MOST_EPOCHS)
    return Budget(batch_size, epochs, options.validate_every or max(1, epochs // _VALIDATIONS))
