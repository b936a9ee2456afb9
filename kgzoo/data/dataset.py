"""A graph's splits under one vocabulary."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from kgzoo.data.domains import Domains
from kgzoo.data.fact_table import FactTable
from kgzoo.data.leakage import is_given_away
from kgzoo.data.reader import Statement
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
    false_facts: Mapping[str, FactTable] = field(default_factory=dict)
    """For each split that has any: the facts that the user has marked as false."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """See `Reader.columns`."""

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

    @classmethod
    def from_statements(cls, name: str, splits: Mapping[str, Iterable[Statement]]) -> "Dataset":
        vocabulary = Vocabulary()
        tables = {split: vocabulary.encode(statements) for split, statements in splits.items()}
        vocabulary.freeze()
        return cls(name, vocabulary, tables)

    @property
    def known(self) -> FactTable:
        """The facts, true or false, that are no news: all but the user's own test split."""
        splits = dict.fromkeys(["train", "valid", *self.held_out])
        false = [self.false_facts[split] for split in splits if split in self.false_facts]
        return FactTable.concat([self.facts(*splits), *false])

    @property
    def learned(self) -> FactTable:
        """The facts that the weights were trained on, in this run or an earlier one."""
        train = self.splits["train"]
        return FactTable.concat([train, self.pretrained]) if self.pretrained else train

    def learned_in(self, vocabulary: Vocabulary) -> FactTable:
        """Those facts in the ids of another vocabulary, as far as that has labels for them."""
        wider, sizes = Vocabulary.from_names(vocabulary.names(), frozen=False), vocabulary.sizes
        facts = wider.translate(self.learned, self.vocabulary)
        limits = torch.tensor([sizes.entities, sizes.relations, sizes.entities])
        facts = facts[(facts.triples < limits).all(1)]
        is_foreign = (facts.qualifiers >= torch.tensor([sizes.roles, sizes.entities])).any(1)
        is_cut = torch.zeros(len(facts), dtype=torch.bool)
        is_cut[torch.repeat_interleave(facts.widths)[is_foreign]] = True
        return FactTable.concat([facts[~is_cut], facts[is_cut].main_triples()])

    @property
    def measured_split(self) -> str | None:
        """The split whose figures say most about the model, if any says anything."""
        return next((name for name in ("test", "valid") if name in self.splits), None)

    def facts(self, *splits: str) -> FactTable:
        """The facts of those of the named splits that exist."""
        return FactTable.concat([self.splits[name] for name in splits if name in self.splits])

    def with_valid_in_train(self) -> "Dataset":
        others = {name: facts for name, facts in self.splits.items() if name != "valid"}
        false = {name: facts for name, facts in self.false_facts.items() if name != "valid"}
        if learned := [self.false_facts[x] for x in ("train", "valid") if x in self.false_facts]:
            false["train"] = FactTable.concat(learned).distinct()
        return replace(
            self,
            false_facts=false,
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
        false = {f"false {name}": facts for name, facts in self.false_facts.items()}
        for name, facts in sorted({**self.splits, **false}.items()):
            digest.update(name.encode())
            for tensor in facts.tensors().values():
                digest.update(tensor.contiguous().numpy().ravel().data)
        if self.domains:
            digest.update(self.domains.membership.numpy().tobytes())
            digest.update(json.dumps(self.vocabulary.entities.aliases).encode())
        return digest.hexdigest()

    def stats(self) -> dict[str, Any]:
        """Counts of labels and facts. `relations` includes named roles, as benchmarks count it."""
        words, known = self.vocabulary, self.vocabulary.entities.metadata
        named_roles = () if self.positional_roles else words.roles
        others = {name: facts for name, facts in self.splits.items() if name != "train"}
        return {
            "entities": len(words.entities) - self._count_only_in_false_facts(),
            "relations": len({*words.relations, *named_roles}),
            "main_relations": len(words.relations),
            "roles": len(words.roles),
            "facts": {name: len(facts) for name, facts in self.splits.items()},
            "false_facts": {name: len(facts) for name, facts in self.false_facts.items()},
            "weighted": self.splits["train"].weights is not None,
            "named_entities": sum(label in words.entities for label in known.names),
            "typed_entities": len(known.types),
            "types": len(known.members()),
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

    def _count_only_in_false_facts(self) -> int:
        if not self.false_facts:
            return 0
        false = FactTable.concat(list(self.false_facts.values())).entity_mentions()[1].unique()
        return int((~torch.isin(false, self.facts(*self.splits).entity_mentions()[1])).sum())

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
