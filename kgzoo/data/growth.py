"""A run's facts with more facts added, under a vocabulary that keeps the old ids."""

import logging
from dataclasses import replace

from kgzoo.data.dataset import Dataset
from kgzoo.data.fact_table import FactTable
from kgzoo.data.holdout import hold_out, spare_rows
from kgzoo.data.source import note_lookalikes
from kgzoo.data.vocabulary import Vocabulary
from kgzoo.errors import KgzooError
from kgzoo.registry.core_options import SPLITS

log = logging.getLogger(__name__)


def grow(old: Dataset, more: Dataset, seed: int) -> Dataset:
    """A fact that `old` has stays in its split, so none that was learned is ever tested."""
    if old.domains or more.domains:
        raise KgzooError(
            "--continue adds facts to one graph; for two, give both whole and use --start-from"
        )
    vocabulary = Vocabulary.from_names(old.vocabulary.names(), frozen=False)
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

    # The new facts give their share to each split that was drawn from the old ones.
    train = FactTable.concat([old.splits["train"], added.pop("train")])
    spare, held = spare_rows(train, seed), {}
    spare = spare[spare >= len(old.splits["train"])]
    for split in (split for split in old.held_out if split not in added):
        size = round((len(train) - len(old.splits["train"])) * len(old.splits[split]) / len(had))
        held[split], spare = spare[:size], spare[size:]
    parts = hold_out(train, held), added, {k: v for k, v in old.splits.items() if k != "train"}
    splits = {
        split: FactTable.concat(tables)
        for split in SPLITS
        if (tables := [part[split] for part in reversed(parts) if len(part.get(split, ()))])
    }
    name = old.name if old.name == more.name else f"{old.name} + {more.name}"
    return replace(old, name=name, vocabulary=vocabulary, splits=splits)
