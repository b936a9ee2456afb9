"""Cuts two domains out of one graph, as the inter-domain paper does, to measure methods on."""

import logging
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from kgzoo import (
    Domains,
    FactTable,
    FolderKind,
    KgzooError,
    Option,
    encode_tsv,
    load_data,
)
from kgzoo_domains.reading import DOMAINS
from kgzoo_domains.sides import FIRST, INTER, SECOND

log = logging.getLogger("kgzoo.domains")

_TABLES = *DOMAINS, "intra_test", "inter_valid", "inter_test"
_FOLDER = FolderKind("a split into domains", [f"{name}.tsv" for name in _TABLES])
_SIZE = Option("size", int, at_least=2)
_OVERLAP = Option("overlap", float, at_least=0, below=1)
_INTRA_TEST_SHARE = 0.05
_INTER_VALID_SHARE = 0.2


def split_domains(
    source: Any,
    out: str | PathLike[str],
    *,
    size: int,
    overlap: float = 0.0,
    seed: int = 0,
    overwrite: bool = False,
    **reader_options: Any,
) -> dict[str, Any]:
    """Draws `size` entities for each domain, of which the share `overlap` are in both.

    Writes the five files to `out`, and returns the numbers of entities, relations and facts.
    """
    shared = round(_SIZE.check(size) * _OVERLAP.check(overlap))
    _FOLDER.check(Path(out), overwrite)
    dataset = load_data(source, seed=seed, **reader_options)
    entities = len(dataset.vocabulary.entities)
    _check_counts(size, overlap, shared, entities)

    generator = torch.Generator().manual_seed(seed)
    drawn = torch.randperm(entities, generator=generator)
    membership = torch.zeros_like(drawn)
    membership[drawn[:size]] |= FIRST
    membership[drawn[size - shared : 2 * size - shared]] |= SECOND
    facts = dataset.facts(*dataset.splits).distinct()
    facts, domains = _induce(facts[torch.randperm(len(facts), generator=generator)], membership)
    tables = _hold_out(facts, domains)

    files = {f"{name}.tsv": encode_tsv(table, dataset.vocabulary) for name, table in tables.items()}
    _FOLDER.write(Path(out), files, overwrite)
    log.info("%s", domains)
    return {
        "entities": domains.stats(),
        "relations": len(facts.triples[:, 1].unique()),
        "facts": {name: len(table) for name, table in tables.items()},
    }


def _check_counts(size: int, overlap: float, shared: int, entities: int) -> None:
    if 2 * size - shared > entities:
        raise KgzooError(
            f"two domains of --size {size} need {2 * size - shared:,} entities, but the graph has "
            f"{entities:,}; at this overlap the size can be up to {int(entities / (2 - overlap))}"
        )
    if shared == size or (overlap and not shared):
        raise KgzooError(
            f"--overlap {overlap} of --size {size} would share {'all' if shared else 'no'} entities"
        )


def _induce(facts: FactTable, drawn: Tensor) -> tuple[FactTable, Domains]:
    """The facts among the drawn entities, less lone relations and isolated entities."""
    within, relations = Domains(drawn).of_facts(facts), facts.triples[:, 1]
    kept = torch.ones_like(within, dtype=torch.bool)
    for domain in FIRST, SECOND:
        if not (inside := within & domain != 0).any():
            raise KgzooError(f"the entities drawn for domain {domain} have no fact; raise --size")
        kept &= torch.isin(relations, relations[inside])
    if not kept.any():
        raise KgzooError("the two drawn domains share no relation; raise --size")
    graphs = (facts[kept & (within & domain != 0)] for domain in (FIRST, SECOND))
    domains = Domains.of_graphs(next(graphs), next(graphs), len(drawn))
    rows, entities = facts.entity_mentions()
    kept[rows[domains.membership[entities] == 0]] = False
    return facts[kept], domains


def _hold_out(facts: FactTable, domains: Domains) -> dict[str, FactTable]:
    """The five tables, from shuffled facts. Each domain keeps all its entities and relations."""
    within = domains.of_facts(facts)
    spare = within != INTER
    for domain in FIRST, SECOND:
        rows = (within & domain).nonzero()[:, 0]
        spare[rows[facts[rows].has_last_mention()]] = False
    intra_test = spare.nonzero()[: round(int((within != INTER).sum()) * _INTRA_TEST_SHARE), 0]
    inter = (within == INTER).nonzero()[:, 0]
    valid_size = round(len(inter) * _INTER_VALID_SHARE)
    if not valid_size or not len(intra_test):
        raise KgzooError(
            f"the drawn domains have {len(facts) - len(inter)} facts within and {len(inter)} "
            "between them, too few to hold out tests; raise --size or lower --overlap"
        )
    within[intra_test] = INTER
    parts = [
        within & FIRST != 0,
        within & SECOND != 0,
        intra_test,
        inter[:valid_size],
        inter[valid_size:],
    ]
    return {name: facts[rows] for name, rows in zip(_TABLES, parts, strict=True)}
