"""Chooses the reader for each table, and takes its statements."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from kgzoo.data.dataset import Dataset
from kgzoo.data.dropping import drop_unwanted
from kgzoo.data.fact_table import FactTable
from kgzoo.data.files import explained, extension
from kgzoo.data.foreign import adapted
from kgzoo.data.reader import MAX_QUALIFIERS, Reader
from kgzoo.data.rows import Rows
from kgzoo.data.tables import Table, describe_source
from kgzoo.data.vocabulary import Vocabulary
from kgzoo.errors import KgzooError
from kgzoo.registry.component import Component
from kgzoo.registry.core_options import ReadOptions
from kgzoo.registry.discovery import components, find
from kgzoo.registry.options import fill

_ANY = "*"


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

    @property
    def options(self) -> ReadOptions:
        return fill(ReadOptions, self.values)

    def reader(self, table: Table) -> Reader:
        component = self._component(table)
        reader: Reader = component.load()(fill(component.options, self.values))
        reader.root = self.root
        return reader

    def statements(self, table: Table, training: bool = False, may_be_empty: bool = False) -> Rows:
        table = adapted(table)
        reader, name = self.reader(table), describe_source(table)
        reader.is_guess = training and "format" not in self.values and not self.usual
        with explained(table):
            if isinstance(table, Dataset):
                rows = Rows.of(table.vocabulary.decode(table.facts(*table.splits)))
            elif isinstance(table, pd.DataFrame):
                rows = Rows.of(reader.read_frame(table))
            else:
                rows = Rows.of(reader.read(Path(table)))
        rows = drop_unwanted(rows, self.options, name, self.keeps_rows)
        _check(rows, name)
        if not len(rows) and not may_be_empty:
            raise KgzooError(f"{name} holds no facts")
        return rows

    def facts(self, table: Table, vocabulary: Vocabulary, training: bool = False) -> FactTable:
        statements = self.statements(table, training)
        try:
            return vocabulary.encode(statements)
        except KgzooError as error:
            raise KgzooError(f"{describe_source(table)}: {error}") from None

    def pairs(self, table: Table) -> list[tuple[str, str]]:
        if isinstance(table, Dataset):
            return [(fact[0], fact[2]) for fact in self.statements(table)]
        if not isinstance(table, pd.DataFrame):
            with explained(table):
                return list(self.reader(table).read_pairs(Path(table)))
        if len(table.columns) != 2:
            raise KgzooError(f"an alignment needs two columns, not {list(table.columns)}")
        return [(first, second) for first, second in Rows.of_frame(table).rewrite(str.strip)]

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


def _claiming(ending: str) -> list[Component]:
    return [each for each in components("reader") if ending in each.extensions]


def _check(rows: Rows, name: str) -> None:
    """What holds for every reader's statements."""
    malformed = (rows.lengths < 3) | (rows.lengths % 2 == 0) | rows.rows_with(rows.codes == 0)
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
