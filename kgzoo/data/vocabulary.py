"""Labels and their ids."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from kgzoo.data.fact_table import FactTable, group_rows
from kgzoo.data.reader import Statement
from kgzoo.errors import unknown


class Labels(dict[str, int]):
    """Ids by label, in order of first appearance. Once frozen, a new label is an error."""

    def __init__(self, what: str) -> None:
        self.what = what
        self.frozen = False
        self.names: list[str] = []
        self.aliases: dict[str, str] = {}  # further labels, each with the one that it stands for

    def __missing__(self, label: str) -> int:
        if label in self.aliases:
            return self[self.aliases[label]]
        if self.frozen:
            raise unknown(self.what, label, [*self, *self.aliases])
        self[label] = len(self.names)
        self.names.append(label)
        return len(self.names) - 1

    def ids(self, labels: Iterable[str]) -> Tensor:
        return torch.from_numpy(np.fromiter(map(self.__getitem__, labels), np.int64))


@dataclass(frozen=True)
class Sizes:
    """How many ids of each sort a scorer will be asked about."""

    entities: int
    relations: int
    roles: int


@dataclass(frozen=True)
class Vocabulary:
    entities: Labels = field(default_factory=lambda: Labels("entity"))
    relations: Labels = field(default_factory=lambda: Labels("relation"))
    roles: Labels = field(default_factory=lambda: Labels("role"))

    @classmethod
    def from_names(cls, names: dict[str, list[str]]) -> "Vocabulary":
        vocabulary = cls()
        for sort, labels in vars(vocabulary).items():
            labels.ids(names[sort])
        vocabulary.freeze()
        return vocabulary

    def names(self) -> dict[str, list[str]]:
        return {sort: labels.names for sort, labels in vars(self).items()}

    @property
    def sizes(self) -> Sizes:
        return Sizes(len(self.entities), len(self.relations), len(self.roles))

    def freeze(self) -> None:
        for labels in vars(self).values():
            labels.frozen = True

    def encode(self, statements: Iterable[Statement]) -> FactTable:
        ends: list[str] = []
        relations: list[str] = []
        pairs: list[str] = []
        lengths: list[int] = []
        for statement in statements:
            ends += statement[0:3:2]
            relations.append(statement[1])
            pairs += statement[3:]
            lengths.append(len(statement))
        heads, tails = self.entities.ids(ends).view(-1, 2).unbind(1)
        triples = torch.stack([heads, self.relations.ids(relations), tails], 1)
        qualifiers = torch.stack([self.roles.ids(pairs[::2]), self.entities.ids(pairs[1::2])], 1)
        widths = torch.from_numpy((np.array(lengths, np.int64) - 3) // 2)
        if pairs:
            owned = torch.cat([torch.repeat_interleave(widths)[:, None], qualifiers], 1)
            qualifiers = qualifiers[group_rows(owned).argsort()]
        return FactTable.from_widths(triples, qualifiers, widths)

    def decode(self, facts: FactTable) -> Iterator[Statement]:
        entities, relations, roles = self.entities.names, self.relations.names, self.roles.names
        qualifiers = iter(facts.qualifiers.tolist())
        for (head, relation, tail), width in zip(
            facts.triples.tolist(), facts.widths.tolist(), strict=True
        ):
            statement = [entities[head], relations[relation], entities[tail]]
            for _ in range(width):
                role, value = next(qualifiers)
                statement += roles[role], entities[value]
            yield statement
