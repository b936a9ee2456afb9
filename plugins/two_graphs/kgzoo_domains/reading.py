"""Reads two graphs into one vocabulary, with one id for each entity that they share."""

import logging
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from string import digits
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kgzoo import Domains, FactTable, KgzooError, Reading, Rows, SplitFacts, Vocabulary
from kgzoo_domains.alignment import label_prefixes, read_aliases
from kgzoo_domains.sides import BOTH, FIRST, INTER, SECOND

log = logging.getLogger("kgzoo.domains")

DOMAINS, ALIGNMENT = ("domain1", "domain2"), "alignment"

_FEWEST_SERIAL, _MOST_DIGITS = 3, 18
# An entity without facts leaves a gap in its graph's numbers.
_LEAST_FILLED = 1 / 3


def read_two_graphs(
    tables: Mapping[str, Sequence[Any]],
    reading: Reading,
    vocabulary: Vocabulary,
    equal_labels: str,
) -> tuple[dict[str, SplitFacts], Domains]:
    reading = replace(reading, root=_common_folder(tables))
    statements = {
        name: own
        for name, parts in tables.items()
        if name != ALIGNMENT and (own := reading.table(name, parts, name not in DOMAINS))
    }
    if equal_labels == "auto":
        _refuse_serial_numbers(*(statements[name].rows for name in DOMAINS))
    prefixes = label_prefixes(equal_labels)
    if any(prefixes):
        for name, prefix in zip(DOMAINS, prefixes, strict=True):
            own = statements[name]
            rows = own.rows.rewrite(prefix.__add__, _entity_cells(own.rows))
            statements[name] = replace(
                own, rows=rows, entities=own.entities.relabel(prefix.__add__)
            )
    if ALIGNMENT in tables:
        labels = [_entities(statements[name].rows) for name in DOMAINS]
        vocabulary.entities.aliases = read_aliases(tables[ALIGNMENT], reading, labels, prefixes)

    facts = {name: reading.encode(statements.pop(name), vocabulary) for name in DOMAINS}
    # Held-out facts with bare labels would all be about new entities.
    vocabulary.entities.frozen = any(prefixes)
    for name, held_out in statements.items():
        try:
            facts[name] = reading.encode(held_out, vocabulary)
        except KgzooError as error:
            advice = "under --equal-labels different, labels here start with 1: or 2:"
            raise KgzooError(f"{name}: {error} ({advice})") from None

    first, second = (FactTable.concat(facts[name]) for name in DOMAINS)
    domains = Domains.of_graphs(first, second, len(vocabulary.entities))
    _check_relations(first, second, vocabulary)
    for domain in FIRST, SECOND:
        if not len(domains.only(domain)):
            raise KgzooError(
                f"every entity of domain {domain} is also in domain {BOTH ^ domain}, so no link "
                "can cross; if their labels only coincide, pass --equal-labels different"
            )
    for name in statements:
        _place_unseen(domains, FactTable.concat(facts[name]), crosses=name.startswith("inter"))
        _note_strays(domains, facts[name].true, name)
    return facts, domains


def _common_folder(tables: Mapping[str, Sequence[Any]]) -> Path | None:
    files = [table for table, *_ in tables.values() if isinstance(table, str | os.PathLike)]
    folders = [os.path.abspath(Path(file).parent) for file in files]  # noqa: PTH100 (keeps links)
    # On Windows, two drives have none.
    is_one_drive = len({Path(folder).drive for folder in folders}) == 1
    return Path(os.path.commonpath(folders)) if is_one_drive else None


def _refuse_serial_numbers(first: Rows, second: Rows) -> None:
    """Where both graphs count their entities from the start, equal labels may be a coincidence."""
    ones, twos = _entities(first), _entities(second)
    serial = _serial_labels(ones & twos)
    # Ratings and counts are numbers too, but they are few, and never the head of a fact.
    heads = set.intersection(*(_labels(rows, rows.places == 0) for rows in (first, second)))
    bare_heads = [label for label in serial if label.isdigit() and label in heads]
    if 2 * len(serial) > min(len(ones), len(twos)) or len(bare_heads) >= _FEWEST_SERIAL:
        raise KgzooError(
            f"both graphs number their entities {', '.join(map(repr, serial[:3]))} and so on, "
            "which is ambiguous; pass --equal-labels different if each has its own numbering, or "
            "--equal-labels same if a number means the same entity in both"
        )


def _serial_labels(labels: set[str]) -> list[str]:
    """Those, such as 7 or node_7, that fill much of the numbers from 0 with one prefix."""
    by_prefix = defaultdict(list)
    for label in labels:
        prefix = label.rstrip(digits)
        if 0 < len(label) - len(prefix) <= _MOST_DIGITS:
            by_prefix[prefix].append((int(label[len(prefix) :]), label))
    serial = []
    for _, numbered in sorted(by_prefix.items()):
        numbered.sort()
        filled = (n for n, (number, _) in enumerate(numbered, 1) if n >= number * _LEAST_FILLED)
        if (count := max(filled, default=0)) >= _FEWEST_SERIAL:
            serial += [label for _, label in numbered[:count]]
    return serial


def _entity_cells(statements: Rows) -> NDArray[np.bool_]:
    return np.asarray(statements.places % 2 == 0)


def _entities(statements: Rows) -> set[str]:
    return _labels(statements, _entity_cells(statements))


def _labels(statements: Rows, cells: NDArray[np.bool_]) -> set[str]:
    return {statements.texts[code] for code in np.unique(statements.codes[cells]).tolist()}


def _check_relations(first: FactTable, second: FactTable, vocabulary: Vocabulary) -> None:
    ones, twos = (set(facts.triples[:, 1].unique().tolist()) for facts in (first, second))
    names = vocabulary.relations.names
    if not ones & twos:
        log.warning(
            "The domains share no relation, so links need entities that they have in common."
        )
    elif lone := ones ^ twos:
        log.info("%d relations, such as %r, are in one domain only.", len(lone), names[min(lone)])


def _place_unseen(domains: Domains, facts: FactTable, crosses: bool) -> None:
    """Puts an entity that neither graph has beside its fact's head or tail, or across from it."""
    membership = domains.membership
    rows, entities = facts.entity_mentions()
    for mention in (membership[entities] == 0).nonzero()[:, 0].tolist():
        if not membership[entity := entities[mention]]:
            ends = membership[facts.triples[rows[mention], ::2]].tolist()
            partner = next((side for side in ends if side in (FIRST, SECOND)), FIRST)
            membership[entity] = BOTH ^ partner if crosses else partner


def _note_strays(domains: Domains, facts: FactTable, name: str) -> None:
    inter = int((domains.of_facts(facts) == INTER).sum())
    kind = name.partition("_")[0]
    if strays := {"inter": len(facts) - inter, "intra": inter}.get(kind):
        log.warning(
            "%d facts of %s are not %s-domain, and count as what they are.", strays, name, kind
        )
