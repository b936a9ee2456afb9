"""Which entities or relations may answer a question."""

import logging
from collections.abc import Iterable, Iterator
from functools import cache
from os import PathLike

import torch
from torch import Tensor

from kgzoo.data.reading import Reading
from kgzoo.data.vocabulary import Vocabulary
from kgzoo.errors import KgzooError
from kgzoo.model.model import Model
from kgzoo.model.queries import Queries

log = logging.getLogger(__name__)

_MOST_COLUMNS, _MOST_TITLES = 16, 3

CandidateList = Iterable[str] | str | PathLike[str]


def candidate_labels(
    candidates: CandidateList, vocabulary: Vocabulary, reading: Reading
) -> list[str]:
    """The labels themselves, or those in the file that is named."""
    if isinstance(candidates, str | PathLike):
        candidates = _read(candidates, vocabulary, reading)
    if labels := [label for label in (str(each).strip() for each in candidates) if label]:
        return labels
    raise KgzooError("the list of candidates is empty")


def _read(path: str | PathLike[str], vocabulary: Vocabulary, reading: Reading) -> list[str]:
    """A label to a line, which may have commas; or else the column with most known labels."""

    @cache
    def is_known(label: str) -> bool:
        return vocabulary.entities.has(label) or vocabulary.relations.has(label)

    def columns() -> Iterator[list[str]]:
        for fewest_cells in 1, 2:
            if rows := reading.cells(path, fewest_cells):
                for place in range(min(rows.width, _MOST_COLUMNS)):
                    yield [rows.texts[code] for code in rows.column(place).tolist() if code]

    best: list[str] = []
    for column in columns():
        if not best or sum(map(is_known, column)) > sum(map(is_known, best)):
            best = column
        if 2 * sum(map(is_known, best)) >= len(best):
            break
    known = list(map(is_known, best))
    if 0 < (first := known.index(True) if any(known) else 0) <= _MOST_TITLES:
        log.info("%s: skipped %s as a title or header.", path, ", ".join(map(repr, best[:first])))
        return best[first:]
    return best


def by_pool(
    model: Model,
    vocabulary: Vocabulary,
    queries: Queries,
    among: str,
    listed: list[str] | None,
    of_types: Tensor | None,
) -> Iterator[tuple[Tensor | slice, Tensor | None]]:
    """Rows of `queries`, each part with the ascending ids that it may have; None is all."""
    if of_types is not None:
        if queries.slot == "relation":
            raise KgzooError("--type chooses among entities, but the relation is asked for")
        queries = queries.within(of_types.to(model.device))
    if listed is not None:
        labels = vocabulary.relations if queries.slot == "relation" else vocabulary.entities
        queries = queries.within(labels.ids(listed).unique().to(model.device))
    if among != "all" and queries.slot == "relation":
        raise KgzooError("--among chooses among entities, but the relation is asked for")
    for rows, allowed in model.task.pools_among(among, _given_entities(queries)):
        if (pool := queries.within(allowed).pool) is not None and not len(pool):
            limits = [f"--among {among}"] * (among != "all") + ["of that --type"] * (
                of_types is not None
            )
            raise KgzooError(f"none of the candidates is {' and '.join(limits)}")
        yield rows, pool


def _given_entities(queries: Queries) -> Tensor:
    facts = queries.facts
    ends = [
        ids for slot, ids in (("head", facts.head), ("tail", facts.tail)) if slot != queries.slot
    ]
    fixed = facts.qualifiers[:-1] if queries.slot == "qualifier" else facts.qualifiers
    return torch.cat([*ends, *(block.value[:, 0] for block in fixed)], 1)
