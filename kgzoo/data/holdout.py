"""Validation and test facts for graphs that come without any."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from kgzoo.data.dataset import Dataset
from kgzoo.data.fact_table import FactTable, first_of_groups
from kgzoo.data.leakage import leakage_groups
from kgzoo.errors import KgzooError

log = logging.getLogger(__name__)

_DEFAULT_SHARE = 0.05
_DEFAULT_MOST = 1000
# With fewer facts than this, validation would choose weights by noise.
_DEFAULT_FEWEST = 20


def prepare_splits(dataset: Dataset, sizes: Mapping[str, int | None], seed: int) -> Dataset:
    """Drops repeated training facts, and holds out each split of `sizes` that the data lacks.

    A size of None is the default. What the first weights have learned stays in train.
    """
    train, pretrained = dataset.splits["train"].distinct(), dataset.pretrained
    wanted = {
        split: size for split, size in sizes.items() if split not in dataset.splits and size != 0
    }
    held = {}
    if wanted:
        groups = leakage_groups(FactTable.concat([train, pretrained]) if pretrained else train)
        groups, learned = groups.tensor_split([len(train)])
        spare = SpareFacts.of(train, groups, seed, torch.isin(groups, learned))
        held = take_spare(spare, wanted, len(train), after_start=pretrained is not None)
    if not held and None in wanted.values() and len(train) * _DEFAULT_SHARE >= _DEFAULT_FEWEST:
        log.warning("No facts are held out: too few can be spared%s.", why_sparse(dataset))
    splits = hold_out(train, held)
    others = {name: facts for name, facts in dataset.splits.items() if name not in splits}
    false = dict(dataset.false_facts)
    if "train" in false:
        open_splits = {x: own for x, own in splits.items() if x == "train" or x not in false}
        false |= share_false_facts(false.pop("train"), open_splits, seed)
    return replace(dataset, splits=splits | others, held_out=tuple(held), false_facts=false)


def share_false_facts(
    false: FactTable, splits: Mapping[str, FactTable], seed: int
) -> dict[str, FactTable]:
    """Each split gets about the share that it has of the true facts, in whole groups."""
    groups = leakage_groups(false := false.distinct())
    turns = torch.randperm(int(groups.max()) + 1, generator=torch.Generator().manual_seed(seed))
    sizes = torch.tensor(list(map(len, splits.values())))
    places = torch.bucketize(turns[groups], sizes.cumsum(0) * len(turns) // sizes.sum(), right=True)
    shares = {split: false[places == place] for place, split in enumerate(splits)}
    return {split: own for split, own in shares.items() if len(own)}


@dataclass
class SpareFacts:
    """The rows that can leave train, in groups that must leave it together, in random order."""

    rows: Tensor
    sizes: Tensor

    @classmethod
    def of(
        cls, facts: FactTable, groups: Tensor, seed: int, kept: Tensor | None = None
    ) -> "SpareFacts":
        """Train keeps the groups of the `kept` rows, and for each label the last that has it."""
        generator = torch.Generator().manual_seed(seed)
        turns = torch.randperm(len(facts), generator=generator, device=facts.device).argsort()
        # A group takes the turn of one row, so that large groups are no likelier to come early.
        turns = turns[first_of_groups(groups)[groups]]
        if kept is not None:
            turns += len(facts) * torch.isin(groups, groups[kept])
        turns, rows = turns.sort(stable=True)
        is_spare = (turns < len(facts)) & ~torch.isin(turns, turns[facts[rows].has_last_mention()])
        return cls(rows[is_spare], turns[is_spare].unique_consecutive(return_counts=True)[1])

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, count: int) -> Tensor:
        """Removes whole groups of at most `count` rows in all or, if none fits, the smallest."""
        is_taken = torch.zeros_like(self.sizes, dtype=torch.bool)
        room = max(count, int(self.sizes.min())) if count and len(self) else 0
        while len(fitting := (~is_taken & (self.sizes <= room)).nonzero()[:, 0]):
            chosen = fitting[self.sizes[fitting].cumsum(0) <= room]
            is_taken[chosen] = True
            room -= int(self.sizes[chosen].sum())
        of_rows = is_taken.repeat_interleave(self.sizes)
        taken, self.rows, self.sizes = (
            self.rows[of_rows],
            self.rows[~of_rows],
            self.sizes[~is_taken],
        )
        return taken


def take_spare(
    spare: SpareFacts, sizes: Mapping[str, int | None], facts: int, after_start: bool
) -> dict[str, Tensor]:
    """The rows of each split that gets any."""
    held = {}
    for split, size in sizes.items():
        if size is None:
            size = min(int(facts * _DEFAULT_SHARE), _DEFAULT_MOST, len(spare))
            size = size if size >= _DEFAULT_FEWEST else 0
        elif size > len(spare):
            or_learned = ", or hold out what the earlier run has learned" * after_start
            raise KgzooError(
                f"--{split}-size {size} would leave an entity or relation out of training"
                f"{or_learned}; at most {len(spare)} facts can be held out"
            )
        if size:
            held[split] = spare.take(size)
    return held


def why_sparse(dataset: Dataset) -> str:
    """A clause about a role, such as a column of ids, whose values mostly occur once."""
    facts = dataset.splits["train"]
    roles, values = facts.qualifiers.unbind(1)
    lone = roles[facts.entity_mentions()[1].bincount()[values] == 1].bincount(minlength=1)
    if lone.max() < len(facts) / 2:
        return ""
    role = dataset.vocabulary.roles.names[int(lone.argmax())]
    return f"; most facts have a {role!r} of their own, so try --drop-qualifiers {role}"


def hold_out(facts: FactTable, rows: Mapping[str, Tensor]) -> dict[str, FactTable]:
    """Each split's rows, and the rest as train. All keep the order of `facts`."""
    in_train = torch.ones_like(facts.widths, dtype=torch.bool)
    for own in rows.values():
        in_train[own] = False
    held = {split: facts[own.sort().values] for split, own in rows.items()}
    return {"train": facts[in_train] if rows else facts, **held}
