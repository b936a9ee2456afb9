"""A graph's splits under one vocabulary."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from torch import Tensor

from kgzoo.data.domains import Domains
from kgzoo.data.fact_table import FactTable
from kgzoo.data.leakage import is_given_away
from kgzoo.data.vocabulary import Vocabulary


@dataclass(frozen=True)
class Dataset:
    name: str
    vocabulary: Vocabulary
    splits: Mapping[str, FactTable]
    positional_roles: bool = False
    domains: Domains | None = None
    """Set if the data is two graphs. Train then has the facts of both."""
    held_out: tuple[str, ...] = ()
    """The splits that kgzoo drew from the user's training facts."""
    origin: str | None = None
    """The fingerprint of the data as it was read, before any was held out or added."""
    pretrained: FactTable | None = None
    """Facts that the first weights had learned, if those came from another run."""

    @classmethod
    def from_ids(
        cls, name: str, entities: list[str], relations: list[str], splits: Mapping[str, Tensor]
    ) -> "Dataset":
        """Each split is `[facts, 3]`: the places of head, relation and tail among those labels."""
        tables = {
            split: FactTable.from_widths(ids, ids.new_zeros(0, 2), ids.new_zeros(len(ids)))
            for split, ids in splits.items()
        }
        names = {"entities": entities, "relations": relations, "roles": []}
        return cls(name, Vocabulary.from_names(names), tables)

    @property
    def known(self) -> FactTable:
        """The facts that are no news to the user: all but a test split of their own."""
        return self.facts("train", *dict.fromkeys(["valid", *self.held_out]))

    @property
    def learned(self) -> FactTable:
        """The facts that the weights were trained on, in this run or an earlier one."""
        train = self.splits["train"]
        return FactTable.concat([train, self.pretrained]) if self.pretrained else train

    @property
    def measured_split(self) -> str | None:
        """The split whose figures say most about the model, if any says anything."""
        return next((name for name in ("test", "valid") if name in self.splits), None)

    def facts(self, *splits: str) -> FactTable:
        """The facts of those of the named splits that exist."""
        return FactTable.concat([self.splits[name] for name in splits if name in self.splits])

    def with_valid_in_train(self) -> "Dataset":
        others = {name: facts for name, facts in self.splits.items() if name != "valid"}
        return replace(
            self,
            splits=others | {"train": self.facts("train", "valid").distinct()},
            held_out=tuple(name for name in self.held_out if name != "valid"),
        )

    def given_away(self, facts: FactTable) -> Tensor:
        """Whether each of `facts` is, or follows from, a fact that was learned."""
        return is_given_away(facts, self.learned, *map(self.splits.__getitem__, self.held_out))

    def count_unseen(self, facts: FactTable) -> int:
        """How many of `facts` mention an entity that no training fact has."""
        return len(self._unseen_mentions(facts)[0].unique())

    def _unseen_mentions(self, facts: FactTable) -> tuple[Tensor, Tensor]:
        _, trained = self.splits["train"].entity_mentions()
        rows, entities = facts.entity_mentions()
        unseen = trained.bincount(minlength=len(self.vocabulary.entities))[entities] == 0
        return rows[unseen], entities[unseen]

    @cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(json.dumps(self.vocabulary.names()).encode())
        for name, facts in sorted(self.splits.items()):
            digest.update(name.encode())
            for tensor in facts.tensors().values():
                digest.update(tensor.numpy().tobytes())
        if self.domains:
            digest.update(self.domains.membership.numpy().tobytes())
            digest.update(json.dumps(self.vocabulary.entities.aliases).encode())
        return digest.hexdigest()

    def stats(self) -> dict[str, Any]:
        """Counts of labels and facts. `relations` includes named roles, as benchmarks count it."""
        words = self.vocabulary
        named_roles = () if self.positional_roles else words.roles
        others = {name: facts for name, facts in self.splits.items() if name != "train"}
        return {
            "entities": len(words.entities),
            "relations": len({*words.relations, *named_roles}),
            "main_relations": len(words.relations),
            "roles": len(words.roles),
            "facts": {name: len(facts) for name, facts in self.splits.items()},
            "arities": {
                name: {str(width + 2): len(rows) for width, rows in facts.by_width()}
                for name, facts in self.splits.items()
            },
            "duplicates": {
                name: len(facts) - len(facts.distinct()) for name, facts in self.splits.items()
            },
            "unseen": {
                name: {
                    "entities": len(self._unseen_mentions(facts)[1].unique()),
                    "facts": self.count_unseen(facts),
                }
                for name, facts in others.items()
            },
            "leakage": {name: self._leakage(facts) for name, facts in others.items()},
            **({"domains": self.domains.stats()} if self.domains else {}),
        }

    def _leakage(self, facts: FactTable) -> dict[str, int]:
        train = self.splits["train"]
        main, trained = facts.main_triples(), train.main_triples()
        masks = {
            "facts": facts.isin(train),
            "main_triples": main.isin(trained),
            "reversed_triples": replace(main, triples=main.triples.flip(1)).isin(trained),
            "given_away": self.given_away(facts),
        }
        return {name: int(mask.sum()) for name, mask in masks.items()}
