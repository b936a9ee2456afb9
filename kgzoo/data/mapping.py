"""Moves a large graph's facts to the disk. The system keeps in memory only those in use."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from kgzoo.data.dataset import Dataset
from kgzoo.data.fact_table import FactTable
from kgzoo.errors import KgzooError

_FEWEST_FACTS = 2**20


def memory_mapped(dataset: Dataset, folder: Path | None) -> Dataset:
    """The files are in `folder`, or else with the temporary ones. They have no names."""
    if len(train := dataset.splits["train"]) < _FEWEST_FACTS:
        return dataset
    try:
        train = FactTable(**{name: _mapped(ids, folder) for name, ids in train.tensors().items()})
    except OSError as error:
        place = folder or tempfile.gettempdir()
        raise KgzooError(f"cannot keep the facts in {place}: {error.strerror}") from error
    return replace(dataset, splits={**dataset.splits, "train": train})


def _mapped(tensor: Tensor, folder: Path | None) -> Tensor:
    if not tensor.numel():
        return tensor
    array = tensor.contiguous().numpy()
    with tempfile.TemporaryFile(dir=folder) as file:
        file.write(array.data)
        file.flush()
        return torch.from_numpy(np.memmap(file, array.dtype, "c", shape=array.shape))
