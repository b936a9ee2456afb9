"""Chooses the reader for each table, and takes its statements."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from kgzoo.data.dataset import Dataset
from kgzoo.data.dropping import drop_unwanted
from kgzoo.data.fact_table import FactTable
from kgzoo.data.files import explained, extension
from kgzoo.data.in_memory import Table
from kgzoo.data.metadata import Metadata
from kgzoo.data.reader import MAX_QUALIFIERS, Reader
from kgzoo.data.rows import Rows
from kgzoo.data.statements import Statements
from kgzoo.data.tables import DOMAINS, NEGATIVES, describe_table
from kgzoo.data.vocabulary import Vocabulary
from kgzoo.errors import KgzooError
from kgzoo.registry.component import Component
from kgzoo.registry.core_options import ReadOptions
from kgzoo.registry.discovery import components, find
from kgzoo.registry.options import fill

_ANY = "*"


class SplitFacts(NamedTuple):
    true: FactTable
    false: FactTable

    @classmethod
    def encode(cls, statements: Statements, vocabulary: Vocabulary) -> "SplitFacts":
        facts = vocabulary.encode(statements.rows)
        if statements.weights is not None:
            facts = facts.weighted(torch.tensor(statements.weights))
        if not (is_false := torch.tensor(statements.false_rows)).any():
            return cls(facts, facts[facts.offsets[:0]])
        # A weight says how sure or strong a fact is, which is no measure for a false one.
        return cls(facts[~is_false], facts[is_false].weighted(None))


@dataclass(frozen=True)
class Reading:
    values: Mapping[str, Any]
    """Resolved settings. Their `format`, if they have one, holds for every file."""
    usual: str | None = None
    """A run's format, which holds for a file unless its extension belongs to another."""
    keeps_rows: bool = False
    """Whether results go by a fact's place in its table, so that none may be dropped."""
    root: Path | None = None
    """See `Reader.root`."""
    columns: dict[str, str] = field(default_factory=dict)
    """See `Reader.columns`."""
    metadata: list[Metadata] = field(default_factory=lambda: [Metadata(), Metadata()])
    """What the tables that `facts` has read say of entities, and of relations."""

    @classmethod
    def after(
        cls,
        dataset: Dataset,
        values: Mapping[str, Any],
        usual: str | None,
        keeps_rows: bool = False,
    ) -> "Reading":
        """For further files of a run's graph."""
        reading = cls(values, usual, keeps_rows, columns=dict(dataset.columns))
        reading.remember_roles(dataset.vocabulary)
        if keeps_rows and not dataset.vocabulary.roles:  # questions often come with remarks
            reading.columns["=roles"] = "none"
        return reading

    def for_other_tables(self) -> "Reading":
        """For a file that holds no facts. Only its encoding is likely to be the same."""
        return Reading({key: own for key, own in self.values.items() if key == "encoding"})

    def remember_roles(self, vocabulary: Vocabulary) -> None:
        """A column that is named as one of the graph's roles holds that role."""
        for role in vocabulary.roles:
            self.columns.setdefault(role.lower(), "role")

    @property
    def options(self) -> ReadOptions:
        return fill(ReadOptions, self.values)

    def reader(self, table: Table) -> Reader:
        component = self._component(table)
        reader: Reader = component.load()(fill(component.options, self.values))
        reader.root, reader.columns = self.root, self.columns
        return reader

    def statements(
        self, parts: Sequence[Table], training: bool = False, may_be_empty: bool = False
    ) -> Statements:
        name = describe_table(parts[0])
        statements = Statements.concat([self._read(part, training) for part in parts])
        statements = drop_unwanted(statements, self.options, name, self.keeps_rows)
        _check(statements.rows, name)
        if not len(statements) and not may_be_empty:
            raise KgzooError(f"{name} holds no facts")
        return statements

    def table(self, name: str, parts: Sequence[Table], may_be_empty: bool = False) -> Statements:
        """The statements of the table that a source has under this `name`."""
        statements = self.statements(parts, name in ("train", *DOMAINS), may_be_empty)
        if name.endswith(NEGATIVES):
            return replace(statements, is_false=np.ones(len(statements), bool))
        return statements

    def facts(self, name: str, parts: Sequence[Table], vocabulary: Vocabulary) -> SplitFacts:
        statements = self.table(name, parts)
        with _blaming(parts[0]):
            return self.encode(statements, vocabulary)

    def all_facts(self, parts: Sequence[Table], vocabulary: Vocabulary) -> FactTable:
        """One for each row, whether it is marked true or false."""
        rows = self.statements(parts).rows
        with _blaming(parts[0]):
            return vocabulary.encode(rows)

    def encode(self, statements: Statements, vocabulary: Vocabulary) -> SplitFacts:
        facts = SplitFacts.encode(statements, vocabulary)
        self.remember_roles(vocabulary)
        entities, relations = self.metadata
        self.metadata[:] = statements.entities | entities, statements.relations | relations
        return facts

    def cells(self, table: Table, fewest_cells: int) -> Rows | None:
        """The rows of a table that holds no facts, with any header. None if it is no table."""
        if isinstance(table, Dataset):
            return None
        if not isinstance(table, pd.DataFrame):
            with explained(table):
                return self.reader(table).read_cells(Path(table), fewest_cells)
        table = table.reset_index(drop=table.index.names == [None], allow_duplicates=True)
        rows = Rows.of_frame(table).rewrite(str.strip)
        has_header = any(isinstance(name, str) for name in table.columns)
        return Rows.concat([Rows.of([list(map(str, table.columns))] * has_header), rows])

    def pairs(self, table: Table) -> Rows:
        """The cells of a table, or else the pairs of labels that its reader finds."""
        if (rows := self.cells(table, 2)) is not None:
            return rows
        if isinstance(table, Dataset | pd.DataFrame):
            return Rows.of(fact[:3:2] for fact in self.statements([table]))
        with explained(table):
            return Rows.of(self.reader(table).read_pairs(Path(table)))

    def _read(self, table: Table, training: bool) -> Statements:
        reader = self.reader(table)
        reader.is_guess = training and "format" not in self.values and not self.usual
        if isinstance(table, Dataset):
            facts, words = table.facts(*table.splits), table.vocabulary
            weights = None if facts.weights is None else facts.weights.double().numpy()
            relations = words.roles.metadata | words.relations.metadata
            rows = Rows.of(words.decode(facts))
            return Statements(rows, weights, None, words.entities.metadata, relations)
        with explained(table):
            if isinstance(table, pd.DataFrame):
                return Statements.of(reader.read_frame(table))
            return Statements.of(reader.read(Path(table)))

    def _component(self, table: Table) -> Component:
        if isinstance(table, pd.DataFrame | Dataset):
            return _claiming(_ANY)[0]
        if "format" in self.values:
            return find("reader", self.values["format"]).component
        ending = extension(Path(table))
        claimants = _claiming(ending)
        if self.usual is not None:
            usual = find("reader", self.usual).component
            if not claimants or not usual.extensions:
                return usual
        if len(claimants) > 1:
            names = " and ".join(repr(each.name) for each in claimants)
            raise KgzooError(f"{names} both read {ending} files; choose with --format")
        return (claimants or _claiming(_ANY))[0]


@contextmanager
def _blaming(table: Table) -> Iterator[None]:
    try:
        yield
    except KgzooError as error:
        raise KgzooError(f"{describe_table(table)}: {error}") from None


def _claiming(ending: str) -> list[Component]:
    return [each for each in components("reader") if ending in each.extensions]


def _check(rows: Rows, name: str) -> None:
    """What holds for every reader's statements."""
    malformed = (rows.lengths < 3) | (rows.lengths % 2 == 0)
    if not rows.codes.all():
        malformed |= rows.rows_with(rows.codes == 0)
    if malformed.any():
        row = int(malformed.argmax())
        raise KgzooError(f"{name}: fact {row + 1} lacks a label: {rows.row(row)[:9]}")
    if len(rows) and (most := int(rows.lengths.max() - 3) // 2) > MAX_QUALIFIERS:
        cause = f"has {most} qualifiers; the limit is {MAX_QUALIFIERS}"
        raise KgzooError(f"{name}: fact {rows.lengths.argmax() + 1} {cause}")
    try:
        "".join(rows.texts).encode()
    except UnicodeError:
        raise KgzooError(f"{name}: a label has half of a surrogate pair") from None
