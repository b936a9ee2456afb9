"""The tables that a source can have, and how the files of a folder are named."""

import logging
import re
from collections import defaultdict
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from kgzoo.data.dataset import Dataset
from kgzoo.data.in_memory import Table
from kgzoo.errors import KgzooError
from kgzoo.registry.core_options import SPLITS

log = logging.getLogger(__name__)

DOMAINS = "domain1", "domain2"
ALIGNMENT = "alignment"
NEGATIVES = "_negatives"
# The tables of facts, in reading order, with the split that each belongs to.
SPLIT_OF_TABLE = (
    dict.fromkeys(["train", *DOMAINS], "train")
    | {kind + split: split for split in ("valid", "test") for kind in ("", "intra_", "inter_")}
    | {split + NEGATIVES: split for split in SPLITS}
)
TABLES = *SPLIT_OF_TABLE, ALIGNMENT
ONE_GRAPH_TABLES = *SPLITS, *(split + NEGATIVES for split in SPLITS)

_SYNONYMS = dict.fromkeys(["dev", "val", "validation"], "valid") | {
    "training": "train",
    "testing": "test",
}
_SPLIT_WORD = re.compile(f"(?<![a-z])({'|'.join([*SPLITS, *_SYNONYMS])})(?![a-z])")
_NEGATIVE_WORD = re.compile(r"[-_]?(?<![a-z])(negatives?|neg|false)(?![a-z])")
_SORT = "((entity|entities|relations?|node|type)[-_2]?)"
_NAMES = re.compile(f"{_SORT}?names|{_SORT}(name|labels?|text|id)|nodes|entities|relations")
_TYPES = re.compile(f"{_SORT}?types|{_SORT}type")
_EDGES = re.compile(".*(edges|relationships|triples|facts)")
_NO_DATA = re.compile(r"[._].*|(readme|licen[cs]e|citation|changelog)\b.*|.*\.(md|pdf|py)")


def describe_table(table: Table) -> str:
    if isinstance(table, Dataset):
        return table.name
    return str(table) if isinstance(table, str | PathLike) else "the given data"


@dataclass
class FolderContents:
    tables: dict[str, list[Table]] = field(default_factory=dict)
    """The files of each table, which are several if it was saved in parts."""
    lone: list[Table] = field(default_factory=list)
    """In place of those: the files of a graph that has no splits."""
    names: list[Table] = field(default_factory=list)
    types: list[Table] = field(default_factory=list)


def look_into(folder: Path, is_archive: bool = False) -> FolderContents:
    """An archive's one file may have any name."""
    stems = {path: _stem(path) for path in _entries(folder)}
    if is_archive and len(stems) == 1 and (only := next(iter(stems))).is_dir():
        return look_into(only, is_archive)
    found = FolderContents(
        names=[path for path, stem in stems.items() if _NAMES.fullmatch(stem) and path.is_file()],
        types=[path for path, stem in stems.items() if _TYPES.fullmatch(stem) and path.is_file()],
    )
    stems = {path: stem for path, stem in stems.items() if path not in found.names + found.types}
    for name, paths in _by_table(folder, stems).items():
        found.tables[name] = [part for path in paths for part in _parts(path)]
        stems = {path: stem for path, stem in stems.items() if path not in paths}
    if not found.tables:
        files = [path for path in stems if path.is_file()]
        edges = [path for path in files if _EDGES.fullmatch(stems[path])]
        if len(edges) == 1 or (is_archive and len(files) == 1):
            found.lone = [*(edges or files)]
        elif files and all(stems[path].startswith("part-") for path in files):  # as Spark writes
            found.lone = [*files]
        else:
            raise KgzooError(
                f"{folder} has no file named train, valid or test, nor domain1 and domain2, nor "
                "edges, with any extension"
            )
    for path, stem in stems.items():
        if any(stem.startswith(split) and split not in found.tables for split in SPLITS):
            log.warning("%s is not read; a split's file is named train, valid or test.", path)
    return found


def _entries(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if not _NO_DATA.fullmatch(path.name.lower())]


def _parts(path: Path) -> list[Path]:
    return (_entries(path) if path.is_dir() else []) or [path]


def _stem(path: Path) -> str:
    # NaLP and HINGE call their files n-ary_train.json and so on.
    return path.name.partition(".")[0].lower().removeprefix("n-ary_")


def _by_table(folder: Path, stems: dict[Path, str]) -> dict[str, list[Path]]:
    """Splits whose names have more, as `train2id` has, all have the same."""
    by_pattern: dict[str, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path, stem in stems.items():
        if stem in TABLES:
            by_pattern["*"][stem].append(path)
        elif word := _SPLIT_WORD.search(stem):
            pattern, negatives = _NEGATIVE_WORD.subn("", _SPLIT_WORD.sub("*", stem, 1))
            name = _SYNONYMS.get(word[0], word[0]) + NEGATIVES * bool(negatives)
            by_pattern[re.sub(r"\d+", "#", pattern)][name].append(path)
    tables = by_pattern.pop("*", {})
    if "train" in tables:
        tables = {name: paths for name, paths in tables.items() if name in ONE_GRAPH_TABLES}
    elif tables.keys().isdisjoint(DOMAINS) and by_pattern:
        others = [own for own in by_pattern.values() if "train" in own or not tables]
        if len(trained := [own for own in others if "train" in own]) > 1:
            raise _two_files(folder, "train", [own["train"][0] for own in trained])
        tables = {**(trained or others or [{}])[0], **tables}
    for name, paths in tables.items():
        numbers = {tuple(re.findall(r"\d+", stems[path])) for path in paths}
        # Folds of a cross-validation have as many test files, and joining them would leak.
        are_folds = name != "train" and len(paths) == len(tables.get("train", ()))
        if len(paths) > 1 and (
            len(numbers) < len(paths) or (are_folds and "-of-" not in paths[0].name)
        ):
            raise _two_files(folder, name, paths)
        if len(paths) > 1:
            log.info("%s to %s are read as the parts of %s.", paths[0], paths[-1].name, name)
    return tables


def _two_files(folder: Path, name: str, paths: list[Path]) -> KgzooError:
    return KgzooError(
        f"{folder} has two {name} files: {paths[0].name} and {paths[1].name}; move one away, or "
        f"put the parts of one split in a folder named {name}"
    )
