"""Validation facts for graphs that come without any."""

from dataclasses import replace

import torch

from kgzoo.data.dataset import Dataset
from kgzoo.data.fact_table import RELATION, FactTable
from kgzoo.errors import KgzooError

_DEFAULT_SHARE = 0.05
_DEFAULT_MOST = 1000
# With fewer facts than this, validation would choose weights by noise.
_DEFAULT_FEWEST = 20


def prepare_splits(dataset: Dataset, valid_size: int | None, seed: int) -> Dataset:
    """Drops repeated training facts, and holds out validation facts if there are none."""
    train = dataset.splits["train"].distinct()
    splits = {"train": train}
    if "valid" not in dataset.splits:
        spare = _spare_rows(train, seed)
        if valid_size is None:
            valid_size = min(int(len(train) * _DEFAULT_SHARE), _DEFAULT_MOST, len(spare))
            valid_size = valid_size if valid_size >= _DEFAULT_FEWEST else 0
        elif valid_size > len(spare):
            raise KgzooError(
                f"--valid-size {valid_size} would leave an entity or relation out of training; "
                f"at most {len(spare)} facts can be held out"
            )
        if valid_size:
            held = torch.zeros_like(train.widths, dtype=torch.bool).index_fill_(
                0, spare[:valid_size], True
            )
            splits = {"train": train[~held], "valid": train[held]}
    others = {name: facts for name, facts in dataset.splits.items() if name not in splits}
    return replace(dataset, splits=splits | others)


def _spare_rows(facts: FactTable, seed: int) -> torch.Tensor:
    """Rows in random order, less the last one in that order for each entity and relation."""
    generator = torch.Generator().manual_seed(seed)
    order = torch.randperm(len(facts), generator=generator, device=facts.device)
    return order[~last_of_each(facts[order])]


def last_of_each(facts: FactTable) -> torch.Tensor:
    """Whether each fact is the last to mention one of its entities, or its relation."""
    is_last = torch.zeros_like(facts.widths, dtype=torch.bool)
    relations = torch.arange(len(facts), device=facts.device), facts.triples[:, RELATION]
    for rows, ids in facts.entity_mentions(), relations:
        last = ids.new_zeros(int(ids.max()) + 1).scatter_reduce_(0, ids, rows, "amax")
        is_last[last[ids]] = True
    return is_last
