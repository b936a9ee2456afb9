"""Labels and their ids."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count, cycle, filterfalse
from unicodedata import normalize

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from kgzoo.data.fact_table import FactTable
from kgzoo.data.metadata import Metadata
from kgzoo.data.reader import Statement
from kgzoo.data.rows import Ints, Rows
from kgzoo.errors import KgzooError, unknown

_FEW = 64
_MOST_LISTED = 10
_USUAL_PREFIXES = {
    "dbo": "http://dbpedia.org/ontology/",
    "dbr": "http://dbpedia.org/resource/",
    "dcterms": "http://purl.org/dc/terms/",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "owl": "http://www.w3.org/2002/07/owl#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "schema": "http://schema.org/",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "wd": "http://www.wikidata.org/entity/",
    "wdt": "http://www.wikidata.org/prop/direct/",
}


def composed(label: str) -> str:
    """The one form of all spellings that Unicode calls equivalent, such as those of é."""
    return normalize("NFC", label)


def _folded(name: str) -> str:
    return composed(name).casefold()


def _are_composed(labels: Iterable[str]) -> bool:
    return all(label == composed(label) for label in filterfalse(str.isascii, labels))


class Labels(dict[str, int]):
    """Ids by label, in order of first appearance. Once frozen, a new label is an error.

    Equivalent spellings share an id, whose label is the first of them. Once frozen, a label can
    also be given by its name, or as a prefixed IRI.
    """

    def __init__(self, what: str) -> None:
        self.what = what
        self.frozen = False
        self.names: list[str] = []
        self.metadata = Metadata()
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
        if (index := self._find_spelled_otherwise(label)) is not None:
            return index
        named = self._by_name.get(_folded(label), [])
        named = [each for each in named if self.metadata.names[each] == label] or named
        if not named:
            shown = (self.metadata.names.get(each, each) for each in self)
            raise unknown(self.what, label, dict.fromkeys([*self, *self.aliases, *shown]))
        if len(named) > 1:
            listed = ", ".join(map(self._told_apart, sorted(named)[:_MOST_LISTED]))
            more = f" and {len(named) - _MOST_LISTED:,} more" * (len(named) > _MOST_LISTED)
            raise KgzooError(f"{label!r} is the name of {listed}{more}; give one of these labels")
        return self[named[0]]

    def has(self, label: str) -> bool:
        """Whether it stands for any of these, as a label, a prefixed IRI or a name."""
        is_label = self.find(label) is not None or self._find_spelled_otherwise(label) is not None
        return is_label or _folded(label) in self._by_name

    def _find_spelled_otherwise(self, label: str) -> int | None:
        prefix, colon, rest = label.partition(":")
        starts = [each.get(prefix) for each in (self.metadata.prefixes, _USUAL_PREFIXES) if colon]
        spellings = [start + rest for start in starts if start]
        if label.startswith("<") and label.endswith(">"):
            spellings.append(label[1:-1])
        if (whole := label.removesuffix(".0")).removeprefix("-").isdecimal():
            spellings += whole, f"{whole}.0"
        if self.what == "role":  # it may come from a column's name, whose letter case says nothing
            alike = [each for each in self if each.lower() == label.lower()]
            spellings += alike * (len(alike) == 1)
        return next((index for index in map(self.find, spellings) if index is not None), None)

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        labels = defaultdict(list)
        for label, name in self.metadata.names.items():
            if label in self:
                labels[_folded(name)].append(label)
        return labels

    def _told_apart(self, label: str) -> str:
        known = self.metadata
        types = ", ".join(known.names.get(each, each) for each in known.types.get(label, ())[:3])
        detail = known.descriptions.get(label, types)[:80]
        return f"{label!r} ({detail})" if detail else repr(label)

    def describe(self, more: Metadata) -> None:
        """Adds what `more` says of these labels."""

        def own(label: str) -> str | None:
            return None if (index := self.find(label)) is None else self.names[index]

        merged = self.metadata | more
        self.metadata = merged.relabel(own)
        if self.aliases:  # an entity of two graphs keeps its name in each
            kept = {x: name for x, name in merged.names.items() if x in self or x in self.aliases}
            self.metadata.names |= kept
        self.__dict__.pop("_by_name", None)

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

    def describe(self, entities: Metadata, relations: Metadata) -> None:
        self.entities.describe(entities)
        self.relations.describe(relations)
        self.roles.describe(relations)

    def names_in(self, statement: Statement) -> list[str]:
        """Each label's name, or else the label."""
        sorts = chain([self.entities, self.relations], cycle([self.entities, self.roles]))
        return [sort.metadata.names.get(x, x) for x, sort in zip(statement, sorts, strict=False)]

    def encode(self, statements: Iterable[Statement]) -> FactTable:
        rows = Rows.of(statements)
        texts, main = rows.texts, np.stack([rows.column(place) for place in range(3)], 1)
        heads, tails = self.entities.ids_of_codes(texts, main[:, ::2].ravel()).view(-1, 2).unbind(1)
        triples = torch.stack([heads, self.relations.ids_of_codes(texts, main[:, 1]), tails], 1)
        roles, values = (
            rows.codes[rows.places >= 3 if rows.width > 3 else slice(0)].reshape(-1, 2).T
        )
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
        ).weighted(facts.weights)
