"""Which entities or relations may answer a question."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

import torch
from torch import Tensor

from kgzoo.data.domains import BOTH, FIRST, SECOND, Domains
from kgzoo.data.files import read_lines
from kgzoo.data.vocabulary import Labels, Vocabulary
from kgzoo.errors import KgzooError
from kgzoo.model.model import Model
from kgzoo.model.queries import Queries

CandidateList = Iterable[str] | str | PathLike[str]


def candidate_labels(candidates: CandidateList) -> list[str]:
    """The labels themselves, or the lines of the file that is named."""
    if isinstance(candidates, str | PathLike):
        blocks = read_lines(Path(candidates))
        candidates = [line for block in blocks for line in block.split("\n")]
    if labels := [label for label in (str(each).strip() for each in candidates) if label]:
        return labels
    raise KgzooError("the list of candidates is empty")


def by_pool(
    model: Model, vocabulary: Vocabulary, queries: Queries, among: str, listed: list[str] | None
) -> Iterator[tuple[Tensor | slice, Tensor | None]]:
    """Rows of `queries`, each lot with the ascending ids that it may have; None is all."""
    own = None
    if listed is not None:
        labels = vocabulary.relations if queries.slot == "relation" else vocabulary.entities
        own = labels.ids(_unquoted(each, labels) for each in listed).unique().to(model.device)
    for rows, pool in _by_domain(model, vocabulary.entities, queries, among):
        if pool is not None and own is not None:
            if not len(pool := pool[torch.isin(pool, own)]):
                raise KgzooError(f"none of the candidates is --among {among}")
            yield rows, pool
        else:
            yield rows, own if pool is None else pool


def _unquoted(cell: str, labels: Labels) -> str:
    """A spreadsheet puts a label with a comma in quotes."""
    if cell[0] == cell[-1] == '"' and labels.find(cell) is None:
        return cell[1:-1].replace('""', '"')
    return cell


def _by_domain(
    model: Model, labels: Labels, queries: Queries, among: str
) -> Iterator[tuple[Tensor | slice, Tensor | None]]:
    if among == "all":
        yield slice(None), None
        return
    domains = model.require_domains(f"--among {among}")
    if queries.slot == "relation":
        raise KgzooError("--among chooses among entities, but the relation is asked for")
    yield from domain_pools(domains, labels, _given_entities(queries), among)


def domain_pools(
    domains: Domains, labels: Labels, given: Tensor, among: str
) -> Iterator[tuple[Tensor | slice, Tensor]]:
    """Rows of `given`, which are each question's entities, with the ids that are `among`."""
    if among != "other":
        yield slice(None), domains.members(FIRST if among == "domain1" else SECOND)
        return
    has_first, has_second = ((domains.membership[given] == side).any(1) for side in (FIRST, SECOND))
    if (unclear := has_first == has_second).any():
        names = " and ".join(repr(labels.names[index]) for index in given[unclear][0].tolist())
        raise KgzooError(
            f"{names} cannot tell which domain is the other, being in both; "
            "use --among domain1 or domain2"
        )
    for side, rows in (FIRST, has_first), (SECOND, has_second):
        if rows.any():
            yield rows, domains.only(BOTH ^ side)


def _given_entities(queries: Queries) -> Tensor:
    facts = queries.facts
    ends = [
        ids for slot, ids in (("head", facts.head), ("tail", facts.tail)) if slot != queries.slot
    ]
    fixed = facts.qualifiers[:-1] if queries.slot == "qualifier" else facts.qualifiers
    return torch.cat([*ends, *(block.value[:, 0] for block in fixed)], 1)
