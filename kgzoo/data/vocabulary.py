"""Labels and their ids."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, filterfalse
from unicodedata import normalize

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from kgzoo.data.fact_table import FactTable
from kgzoo.data.reader import Statement
from kgzoo.data.rows import Ints, Rows
from kgzoo.errors import unknown

_FEW = 64


def composed(label: str) -> str:
    """The one form of all spellings that Unicode calls equivalent, such as those of é."""
    return normalize("NFC", label)


def _are_composed(labels: Iterable[str]) -> bool:
    return all(label == composed(label) for label in filterfalse(str.isascii, labels))


class Labels(dict[str, int]):
    """Ids by label, in order of first appearance. Once frozen, a new label is an error.

    Equivalent spellings share an id, whose name is the first of them.
    """

    def __init__(self, what: str) -> None:
        self.what = what
        self.frozen = False
        self.names: list[str] = []
        self.aliases: dict[str, str] = {}  # further labels, each with the one that it stands for
        self._spellings: dict[str, str] = {}  # names that are not composed, by their composed form

    def find(self, label: str) -> int | None:
        if label in self:
            return self[label]
        form = composed(label)
        if self.aliases:
            form = composed(self.aliases.get(label) or self.aliases.get(form, form))
        return self.get(self._spellings.get(form, form))

    def add(self, labels: list[str]) -> None:
        """Gives each the next id."""
        for label in filterfalse(str.isascii, labels):
            if (form := composed(label)) != label:
                self._spellings[form] = label
        self.update(zip(labels, count(len(self.names))))
        self.names += labels

    def __missing__(self, label: str) -> int:
        if (index := self.find(label)) is not None:
            return index
        if not self.frozen:
            self.add([label])
            return self[label]
        # A role may come from a column's name, whose letter case says nothing.
        alike = [name for name in self if self.what == "role" and name.lower() == label.lower()]
        if len(alike) != 1:
            raise unknown(self.what, label, [*self, *self.aliases])
        return self[alike[0]]

    def ids(self, labels: Iterable[str]) -> Tensor:
        return torch.from_numpy(np.fromiter(map(self.__getitem__, labels), np.int64))

    def ids_of_codes(self, texts: Sequence[str], codes: Ints) -> Tensor:
        if len(codes) <= _FEW:
            return self.ids(map(texts.__getitem__, codes.tolist()))
        picks, distinct = pd.factorize(codes)
        labels = list(map(texts.__getitem__, distinct.tolist()))
        # Where no label can be another's spelling, the new ones need not be looked at singly.
        if not (self.frozen or self.aliases or self._spellings) and _are_composed(labels):
            self.add(list(dict.fromkeys(filterfalse(self.__contains__, labels))))
        return self.ids(labels)[torch.from_numpy(picks)]

    def find_all(self, labels: Iterable[str]) -> Tensor:
        """Each label's id, or -1."""
        found = (-1 if index is None else index for index in map(self.find, labels))
        return torch.from_numpy(np.fromiter(found, np.int64))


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
    def from_names(cls, names: dict[str, list[str]], frozen: bool = True) -> "Vocabulary":
        vocabulary = cls()
        for sort, labels in vars(vocabulary).items():
            labels.add(names[sort])
            labels.frozen = frozen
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
        rows = Rows.of(statements)
        texts, main = rows.texts, rows.codes[rows.places < 3].reshape(-1, 3)
        heads, tails = self.entities.ids_of_codes(texts, main[:, ::2].ravel()).view(-1, 2).unbind(1)
        triples = torch.stack([heads, self.relations.ids_of_codes(texts, main[:, 1]), tails], 1)
        roles, values = rows.codes[rows.places >= 3].reshape(-1, 2).T
        qualifiers = torch.stack(
            [self.roles.ids_of_codes(texts, roles), self.entities.ids_of_codes(texts, values)], 1
        )
        widths = torch.from_numpy((rows.lengths.astype(np.int64) - 3) // 2)
        return FactTable.sorting_qualifiers(triples, qualifiers, widths)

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

    def translate(self, facts: FactTable, source: "Vocabulary") -> FactTable:
        """Facts in the ids of `source`, in these ids. All of its labels are added."""
        entities, relations, roles = (
            labels.ids(source.names()[sort]) for sort, labels in vars(self).items()
        )
        head, relation, tail = facts.triples.unbind(1)
        role, value = facts.qualifiers.unbind(1)
        return FactTable.sorting_qualifiers(
            torch.stack([entities[head], relations[relation], entities[tail]], 1),
            torch.stack([roles[role], entities[value]], 1),
            facts.widths,
        )
