"""A run's facts with more facts added, under a vocabulary that keeps the old ids."""

import logging
import re
from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor

from kgzoo.data.dataset import Dataset
from kgzoo.data.fact_table import FactTable
from kgzoo.data.holdout import SpareFacts, take_spare
from kgzoo.data.leakage import leakage_groups
from kgzoo.data.loading import note_lookalikes
from kgzoo.data.vocabulary import Vocabulary
from kgzoo.errors import KgzooError
from kgzoo.registry.core_options import SPLITS

log = logging.getLogger(__name__)

_TRAIN = 0
_WHOLE_NUMBER = re.compile(r"-?\d+(\.0)?")


def grow(old: Dataset, more: Dataset, sizes: Mapping[str, int | None], seed: int) -> Dataset:
    """A fact that `old` has learned is never tested, and nor is one that it gives away.

    A new fact that gives away a fact that was held out joins it. If the new one must be trained
    on, as when it brings an entity, both are.

    `sizes` says how many of the new facts each split gets. None is their share of a split that
    was drawn from the old facts.
    """
    if old.domains or more.domains:
        raise KgzooError(
            "--continue adds facts to one graph; for two, give both whole and use --start-from"
        )
    vocabulary = Vocabulary.from_names(old.vocabulary.names(), frozen=False)
    match_spellings(vocabulary, more.vocabulary)
    true = {x: vocabulary.translate(own, more.vocabulary) for x, own in more.splits.items()}
    false = {x: vocabulary.translate(own, more.vocabulary) for x, own in more.false_facts.items()}
    old = _corrected(old, true["train"], false.get("train"))
    had = old.facts(*old.splits)
    added = {}
    for split, facts in true.items():
        added[split] = facts[~facts.isin(had)].distinct()
    vocabulary.freeze()
    for sort, labels in vars(vocabulary).items():
        labels.describe(vars(old.vocabulary)[sort].metadata | vars(more.vocabulary)[sort].metadata)
    vocabulary.entities.aliases = {}
    note_lookalikes(vocabulary)
    count = sum(map(len, added.values()))
    new = len(vocabulary.entities) - len(old.vocabulary.entities)
    log.info(f"{more.name} adds {count:,} facts and {new:,} entities.")

    train = added.pop("train")
    drawn = _share_out(old, train, {k: v for k, v in sizes.items() if k not in added}, seed)
    supplied = {k: v for k, v in old.splits.items() if k not in ("train", *old.held_out)}
    parts = supplied, added, drawn
    splits = {
        split: FactTable.concat(tables)
        for split in SPLITS
        if (tables := [part[split] for part in parts if len(part.get(split, ()))])
    }
    name = old.name if old.name == more.name else f"{old.name} + {more.name}"
    held_out = tuple(x for x in drawn if x != "train" and x in splits and x not in supplied)
    return replace(
        old,
        name=name,
        vocabulary=vocabulary,
        splits=splits,
        held_out=held_out,
        false_facts=_with_false_facts(old.false_facts, false),
        columns=more.columns or old.columns,
    )


def _corrected(old: Dataset, true: FactTable, false: FactTable | None) -> Dataset:
    """Where new facts contradict old ones, the new ones hold."""
    splits = {x: own[~own.isin(false)] if false else own for x, own in old.splits.items()}
    denied = {x: own[~own.isin(true)] for x, own in old.false_facts.items()}
    if not len(splits["train"]):
        raise KgzooError("the new facts mark every training fact of the run as false")
    return replace(
        old,
        splits={x: own for x, own in splits.items() if len(own)},
        held_out=tuple(x for x in old.held_out if len(splits[x])),
        false_facts={x: own for x, own in denied.items() if len(own)},
    )


def _with_false_facts(
    old: Mapping[str, FactTable], new: Mapping[str, FactTable]
) -> dict[str, FactTable]:
    joined = dict(old)
    for split, facts in new.items():
        for had in joined.values():
            facts = facts[~facts.isin(had)]
        if len(facts := facts.distinct()):
            joined[split] = FactTable.concat([joined[split], facts]) if split in joined else facts
    return joined


def _share_out(
    old: Dataset, new: FactTable, sizes: Mapping[str, int | None], seed: int
) -> dict[str, FactTable]:
    """Train and the splits that were drawn from it, each with its part of the `new` facts."""
    tables = [old.learned, *(old.splits[split] for split in old.held_out), new]
    facts = FactTable.concat(tables)
    groups, places = leakage_groups(facts), torch.tensor(list(map(len, tables)))
    closed = [place for place, split in enumerate(old.held_out, 1) if sizes.get(split) == 0]
    places = _follow_groups(facts, groups, torch.repeat_interleave(places), len(tables) - 1, closed)
    # What only an earlier run has learned is no part of any split.
    places[len(old.splits["train"]) : len(old.learned)] = -1
    is_free = places == len(tables) - 1

    pool = (is_free | (places == _TRAIN)).nonzero()[:, 0]
    spare = SpareFacts.of(facts[pool], groups[pool], seed, kept=~is_free[pool])
    wanted, had = dict(sizes), sum(map(len, old.splits.values()))
    for split in (split for split, size in sizes.items() if size is None):
        share = len(old.splits[split]) / had if split in old.held_out else 0
        wanted[split] = min(round(int(is_free.sum()) * share), len(spare) // len(sizes))
    names = list(dict.fromkeys(["train", *old.held_out, *sizes]))
    places[is_free] = _TRAIN
    for split, rows in take_spare(spare, wanted, len(pool), after_start=True).items():
        places[pool[rows]] = names.index(split)
    return {split: facts[places == place] for place, split in enumerate(names)}


def _follow_groups(
    facts: FactTable, groups: Tensor, places: Tensor, free: int, closed: list[int]
) -> Tensor:
    """Each fact's split, by number, once the `free` ones have joined those that they give away.

    The `closed` splits take no new facts.
    """
    is_new = places == free
    homes = torch.full_like(places, free).scatter_reduce_(0, groups, places, "amin")
    places = homes[groups].where(is_new, places)
    is_held = (places != _TRAIN) & (places != free)
    order = is_held.argsort(descending=True, stable=True)
    has_lone_label = facts[order].has_last_mention()[order.argsort()]
    is_refused = torch.isin(places, places.new_tensor([_TRAIN, *closed]))
    must_train = is_new & (is_refused | (is_held & has_lone_label))
    return places.masked_fill(torch.isin(groups, groups[must_train]), _TRAIN)


def match_spellings(old: Vocabulary, more: Vocabulary) -> None:
    """One table saved in two ways must give the same facts, or its test facts would be learned."""
    for role in more.roles:
        if twins := [name for name in old.roles if name.lower() == role.lower()]:
            old.roles.aliases[role] = twins[0]
    for label in filter(_WHOLE_NUMBER.fullmatch, more.entities):
        twin = label.removesuffix(".0") if label.endswith(".0") else f"{label}.0"
        if label not in old.entities and twin in old.entities and twin not in more.entities:
            old.entities.aliases[label] = twin
