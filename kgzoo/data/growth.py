"""A run's facts with more facts added, under a vocabulary that keeps the old ids."""

import logging
import re
from collections.abc import Mapping
from dataclasses import replace

from kgzoo.data.dataset import Dataset
from kgzoo.data.fact_table import FactTable
from kgzoo.data.holdout import hold_out, spare_rows, take_spare
from kgzoo.data.source import note_lookalikes
from kgzoo.data.vocabulary import Vocabulary
from kgzoo.errors import KgzooError
from kgzoo.registry.core_options import SPLITS

log = logging.getLogger(__name__)

_WHOLE_NUMBER = re.compile(r"-?\d+(\.0)?")


def grow(old: Dataset, more: Dataset, sizes: Mapping[str, int | None], seed: int) -> Dataset:
    """A fact that `old` has stays in its split, so none that was learned is ever tested.

    `sizes` says how many of the new facts each split gets. None is their share of a split that
    was drawn from the old facts.
    """
    if old.domains or more.domains:
        raise KgzooError(
            "--continue adds facts to one graph; for two, give both whole and use --start-from"
        )
    vocabulary = Vocabulary.from_names(old.vocabulary.names(), frozen=False)
    _match_spellings(vocabulary, more.vocabulary)
    had = old.facts(*old.splits)
    added = {}
    for split, facts in more.splits.items():
        facts = vocabulary.translate(facts, more.vocabulary)
        added[split] = facts[~facts.isin(had)].distinct()
    vocabulary.freeze()
    note_lookalikes(vocabulary)
    count = sum(map(len, added.values()))
    new = len(vocabulary.entities) - len(old.vocabulary.entities)
    log.info(f"{more.name} adds {count:,} facts and {new:,} entities.")

    learned = old.splits["train"]
    train = FactTable.concat([learned, added.pop("train")])
    wanted = {split: size for split, size in sizes.items() if split not in added}
    spare = spare_rows(train, seed, learned)
    for split in (split for split, size in wanted.items() if size is None):
        share = len(old.splits[split]) / len(had) if split in old.held_out else 0
        wanted[split] = min(round((len(train) - len(learned)) * share), len(spare) // len(sizes))
    held = take_spare(spare, wanted, len(train), after_start=True)
    parts = hold_out(train, held), added, {k: v for k, v in old.splits.items() if k != "train"}
    splits = {
        split: FactTable.concat(tables)
        for split in SPLITS
        if (tables := [part[split] for part in reversed(parts) if len(part.get(split, ()))])
    }
    name = old.name if old.name == more.name else f"{old.name} + {more.name}"
    held_out = tuple(dict.fromkeys([*old.held_out, *(x for x in held if x not in old.splits)]))
    return replace(old, name=name, vocabulary=vocabulary, splits=splits, held_out=held_out)


def _match_spellings(old: Vocabulary, more: Vocabulary) -> None:
    """One table saved in two ways must give the same facts, or its test facts would be learned."""
    for role in more.roles:
        if twins := [name for name in old.roles if name.lower() == role.lower()]:
            old.roles.aliases[role] = twins[0]
    for label in filter(_WHOLE_NUMBER.fullmatch, more.entities):
        twin = label.removesuffix(".0") if label.endswith(".0") else f"{label}.0"
        if label not in old.entities and twin in old.entities and twin not in more.entities:
            raise KgzooError(
                f"the new facts have {label!r} where the run has {twin!r}, which would be two "
                "entities; write whole numbers as before"
            )
