"""Which axes of a scorer's weights run over entities, relations or roles.

Scorers do not declare this. It shows in how their shapes change when the vocabulary does.
"""

from collections import defaultdict
from dataclasses import asdict, replace
from typing import NamedTuple

import torch

from kgzoo.data.dataset import Dataset
from kgzoo.data.vocabulary import Sizes, Vocabulary
from kgzoo.model.interfaces import Scorer
from kgzoo.model.model import Model
from kgzoo.ops.random_stream import PrivateRandomStream
from kgzoo.registry.settings import Settings

_FEW = 3
_TINY = Sizes(_FEW, _FEW, _FEW)


class Axis(NamedTuple):
    sort: str
    blocks: int
    """How many times the axis runs through all ids: twice for relations and their reciprocals."""


def label_axes(settings: Settings) -> dict[str, dict[int, Axis]]:
    """By the weight's name and the axis's number."""
    shapes = _shapes(settings, _TINY)
    axes: dict[str, dict[int, Axis]] = defaultdict(dict)
    for sort in asdict(_TINY):
        grown = _shapes(settings, replace(_TINY, **{sort: _FEW + 1}))
        for name, shape in shapes.items():
            for axis, (before, after) in enumerate(zip(shape, grown[name], strict=True)):
                if before and before == (after - before) * _FEW:
                    axes[name][axis] = Axis(sort, after - before)
    return dict(axes)


def tiny_scorer(settings: Settings, sizes: Sizes = _TINY) -> Scorer:
    names = {sort: list(map(str, range(count))) for sort, count in asdict(sizes).items()}
    vocabulary = Vocabulary.from_names(names)
    dataset = Dataset("", vocabulary, {"train": vocabulary.encode([("0", "0", "1")])})
    with PrivateRandomStream():
        return Model(settings, dataset, torch.device("cpu")).scorer


def _shapes(settings: Settings, sizes: Sizes) -> dict[str, torch.Size]:
    return {name: each.shape for name, each in tiny_scorer(settings, sizes).state_dict().items()}
