"""Splits one graph into train, valid and test files."""

import math
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from kgzoo.data.fact_table import FactTable
from kgzoo.data.holdout import SpareFacts, hold_out, share_false_facts, why_sparse
from kgzoo.data.leakage import leakage_groups
from kgzoo.data.loading import read_dataset
from kgzoo.data.output import FolderKind
from kgzoo.data.source import Source, resolve_source
from kgzoo.data.tables import NEGATIVES, ONE_GRAPH_TABLES
from kgzoo.data.tsv import METADATA_FILES, encode_metadata, encode_tsv
from kgzoo.errors import KgzooError
from kgzoo.registry.core_options import COMMAND_OPTIONS
from kgzoo.registry.settings import resolve

_FOLDER = FolderKind("a split", [*(f"{name}.tsv" for name in ONE_GRAPH_TABLES), *METADATA_FILES])


def split_data(
    source: Source | None,
    out: str | PathLike[str],
    *,
    valid: float = COMMAND_OPTIONS["valid"].default,
    test: float = COMMAND_OPTIONS["test"].default,
    no_leak: bool = True,
    seed: int = 0,
    overwrite: bool = False,
    names: Any = None,
    types: Any = None,
    **reader_options: Any,
) -> dict[str, Any]:
    """Holds out the shares `valid` and `test` of the distinct facts. Train keeps every label.

    With `no_leak`, facts that give each other away stay in one split. Writes the files to `out`,
    and returns their `stats`.
    """
    source = resolve_source(source, names, types)
    settings = resolve(source.options({**reader_options, "seed": seed}))
    shares = {
        split: COMMAND_OPTIONS[split].check(share)
        for split, share in (("valid", valid), ("test", test))
    }
    _FOLDER.check(Path(out), overwrite)
    dataset = read_dataset(source, settings)
    if dataset.domains:
        raise KgzooError(f"{dataset.name} is two graphs; train holds facts out of those by itself")
    facts = dataset.facts(*dataset.splits).distinct()
    groups = leakage_groups(facts) if no_leak else torch.arange(len(facts))
    try:
        splits = hold_out(facts, _draw(facts, groups, shares, seed))
    except KgzooError as error:
        raise KgzooError(f"{error}{why_sparse(dataset)}") from None
    false = list(dataset.false_facts.values())
    shared = share_false_facts(FactTable.concat(false), splits, seed) if false else {}
    tables = splits | {split + NEGATIVES: own for split, own in shared.items()}
    files = {f"{name}.tsv": encode_tsv(own, dataset.vocabulary) for name, own in tables.items()}
    _FOLDER.write(Path(out), files | encode_metadata(dataset.vocabulary), overwrite)
    return replace(dataset, splits=splits, held_out=tuple(splits)[1:], false_facts=shared).stats()


def _draw(
    facts: FactTable, groups: Tensor, shares: dict[str, float], seed: int
) -> dict[str, Tensor]:
    """Each split's rows, in whole groups."""
    spare = SpareFacts.of(facts, groups, seed)
    sizes = {split: max(1, round(share * len(facts))) for split, share in shares.items() if share}
    if sum(sizes.values()) > len(spare):
        raise _too_sparse(len(spare), len(facts), len(sizes))
    rows = {split: spare.take(size) for split, size in sizes.items()}
    return {split: own for split, own in rows.items() if len(own)}


def _too_sparse(spare: int, facts: int, splits: int) -> KgzooError:
    cause = f"only {spare:,} of the {facts:,} facts can leave train without taking a label along"
    if spare < splits:
        return KgzooError(f"{cause}; train on the file as it is")
    digits = len(str(facts))
    share = math.floor(spare // splits / facts * 10**digits) / 10**digits
    flags = f"--valid {share:.{digits}f} --test {share:.{digits}f}"
    return KgzooError(f"{cause}; {flags if splits == 2 else f'a share of {share}'} would work")
