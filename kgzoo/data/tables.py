"""Finds the tables of a source."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from kgzoo.data.dataset import Dataset
from kgzoo.data.download import find_download
from kgzoo.data.folder import recovered
from kgzoo.data.foreign import adapted
from kgzoo.errors import KgzooError, unknown
from kgzoo.registry.core_options import SPLITS

log = logging.getLogger(__name__)

Table = str | PathLike[str] | pd.DataFrame | Dataset
Source = Table | Mapping[str, Table]

DOMAINS = "domain1", "domain2"
ALIGNMENT = "alignment"
# The tables of facts, in reading order, with the split that each belongs to.
SPLIT_OF_TABLE = dict.fromkeys(["train", *DOMAINS], "train") | {
    kind + split: split for split in ("valid", "test") for kind in ("", "intra_", "inter_")
}
_TABLES = *SPLIT_OF_TABLE, ALIGNMENT
_SYNONYMS = dict.fromkeys(["dev", "val", "validation"], "valid")


def describe_source(source: Source) -> str:
    if isinstance(source, Dataset):
        return source.name
    if isinstance(source, Mapping) and all(name in source for name in DOMAINS):
        return " and ".join(dict.fromkeys(describe_source(source[name]) for name in DOMAINS))
    return str(source) if isinstance(source, str | PathLike) else "the given data"


def is_lone(source: Source) -> bool:
    if isinstance(source, str | PathLike):
        return not recovered(Path(source)).is_dir() and not find_download(source)
    return (
        len(source.splits) == 1 if isinstance(source, Dataset) else isinstance(source, pd.DataFrame)
    )


def find_tables(source: Source, lone: str) -> dict[str, Table]:
    """The tables of `source` by name, in reading order. A lone table is called `lone`."""
    found: Mapping[str, Table]
    if isinstance(source, Mapping):
        found = {name: adapted(table) for name, table in source.items()}
        for name in found.keys() - _TABLES:
            raise unknown("split", name, SPLITS if "train" in found else _TABLES)
        if "train" in found and (others := sorted(found.keys() - SPLITS)):
            raise KgzooError(f"give either train or two domains, not both train and {others[0]}")
    elif isinstance(source, Dataset):
        names = [lone] if is_lone(source) else source.splits
        parts = zip(names, source.splits.values(), strict=True)
        found = {name: replace(source, splits={"train": facts}) for name, facts in parts}
    elif not isinstance(source, str | PathLike | pd.DataFrame):
        raise KgzooError(
            f"facts come as a path or a DataFrame, not a {type(source).__name__}; "
            'try pd.DataFrame(facts, columns=["head", "relation", "tail"])'
        )
    elif isinstance(source, str) and not source:  # an unset shell variable, not this folder
        raise KgzooError("the name of the data is empty; name a file or folder")
    elif isinstance(source, pd.DataFrame) or is_lone(source):
        found = {lone: source}
    else:
        found = _files_by_name(Path(source))
    return {name: found[name] for name in _TABLES if name in found}


def _files_by_name(folder: Path) -> dict[str, Path]:
    # NaLP and HINGE call their files n-ary_train.json and so on.
    stems = {
        path: path.name.partition(".")[0].lower().removeprefix("n-ary_")
        for path in sorted(folder.iterdir())
    }
    wanted = SPLITS if "train" in stems.values() else _TABLES
    files: dict[str, Path] = {}
    for path, stem in stems.items():
        if (name := _SYNONYMS.get(stem, stem)) in wanted:
            if name in files:
                raise KgzooError(
                    f"{folder} has two {name} files: {files[name].name} and {path.name}"
                )
            files[name] = path
    for path, stem in stems.items():
        if any(stem.startswith(split) and split not in files for split in SPLITS):
            log.warning("%s is not read; a split's file is named train, valid or test.", path)
    if not files:
        raise KgzooError(
            f"{folder} has no file named train, valid or test, nor domain1 and domain2, "
            "with any extension"
        )
    return files
