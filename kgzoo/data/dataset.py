"""A graph's splits under one vocabulary."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch

from kgzoo.data.domains import Domains
from kgzoo.data.fact_table import FactTable
from kgzoo.data.vocabulary import Vocabulary


@dataclass(frozen=True)
class Dataset:
    name: str
    vocabulary: Vocabulary
    splits: Mapping[str, FactTable]
    positional_roles: bool = False
    domains: Domains | None = None
    """Set if the data is two graphs. Train then has the facts of both."""

    def facts(self, *splits: str) -> FactTable:
        """The facts of those of the named splits that exist."""
        return FactTable.concat([self.splits[name] for name in splits if name in self.splits])

    def count_unseen(self, facts: FactTable) -> int:
        """How many of `facts` mention an entity that no training fact has."""
        _, trained = self.splits["train"].entity_mentions()
        rows, entities = facts.entity_mentions()
        return len(rows[~torch.isin(entities, trained)].unique())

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
            **({"domains": self.domains.stats()} if self.domains else {}),
        }
