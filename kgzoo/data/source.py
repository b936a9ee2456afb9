"""Loads whatever users give as data: a file, a folder of splits, DataFrames or the demo."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from kgzoo.data.dataset import Dataset
from kgzoo.data.demo import DEMO_NAME, demo_splits
from kgzoo.data.fact_table import FactTable
from kgzoo.data.frames import frame_statements
from kgzoo.data.reader import Reader, Statement
from kgzoo.data.vocabulary import Vocabulary
from kgzoo.errors import KgzooError, unknown
from kgzoo.registry.core_options import SPLITS
from kgzoo.registry.settings import resolve

Table = str | PathLike[str] | pd.DataFrame
Source = Table | Mapping[str, Table]

_SPLIT_OF_FILE = {split: split for split in SPLITS} | {
    "dev": "valid",
    "val": "valid",
    "validation": "valid",
}


def load_data(source: Source | None = None, **reader_options: Any) -> Dataset:
    """The dataset at `source`, or the demo graph. Options are `format` and its reader's own."""
    return read_dataset(source, resolve(reader_options).create("format"))


def read_dataset(source: Source | None, reader: Reader) -> Dataset:
    vocabulary = Vocabulary()
    if source is None:
        splits = {name: vocabulary.encode(facts) for name, facts in demo_splits().items()}
        name, positional_roles = DEMO_NAME, False
    else:
        tables = find_splits(source, lone="train")
        if "train" not in tables:
            raise KgzooError(f"{describe_source(source)} has no train split")
        splits = {name: read_facts(table, reader, vocabulary) for name, table in tables.items()}
        name, positional_roles = describe_source(source), reader.positional_roles
    vocabulary.freeze()
    return Dataset(name, vocabulary, splits, positional_roles)


def describe_source(source: Source) -> str:
    return str(source) if isinstance(source, str | PathLike) else "the given data"


def find_splits(source: Source, lone: str) -> dict[str, Table]:
    """The tables of `source` by split, train first. A lone table is the split `lone`."""
    found: Mapping[str, Table]
    if isinstance(source, Mapping):
        found = source
        for name in found.keys() - SPLITS:
            raise unknown("split", name, SPLITS)
    elif isinstance(source, pd.DataFrame) or not Path(source).is_dir():
        found = {lone: source}
    else:
        found = _files_by_split(Path(source))
    return {split: found[split] for split in SPLITS if split in found}


def read_facts(table: Table, reader: Reader, vocabulary: Vocabulary) -> FactTable:
    try:
        statements = list(_statements(table, reader))
    except OSError as error:
        raise KgzooError(f"{table}: {error.strerror or error}") from error
    if not statements:
        raise KgzooError(f"{describe_source(table)} holds no facts")
    try:
        return vocabulary.encode(statements)
    except KgzooError as error:
        raise KgzooError(f"{describe_source(table)}: {error}") from None


def _statements(table: Table, reader: Reader) -> Iterable[Statement]:
    return frame_statements(table) if isinstance(table, pd.DataFrame) else reader.read(Path(table))


def _files_by_split(folder: Path) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if split := _SPLIT_OF_FILE.get(path.name.partition(".")[0].lower()):
            if split in files:
                raise KgzooError(
                    f"{folder} has two {split} files: {files[split].name} and {path.name}"
                )
            files[split] = path
    if not files:
        raise KgzooError(f"{folder} has no file named train, valid or test, with any extension")
    return files
