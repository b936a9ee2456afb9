"""A list of entities that two graphs know by different labels."""

import logging
from collections.abc import Sequence, Set

import pandas as pd

from kgzoo.data.reading import Reading
from kgzoo.data.tables import Table
from kgzoo.data.vocabulary import composed
from kgzoo.errors import KgzooError, unknown

log = logging.getLogger(__name__)


def read_aliases(
    table: Table, reading: Reading, labels: Sequence[Set[str]], prefixes: Sequence[str]
) -> dict[str, str]:
    """For each aligned label of domain 2, its label in domain 1. `labels` are the domains'."""
    name = "the alignment" if isinstance(table, pd.DataFrame) else str(table)
    rows = [(composed(first), composed(second)) for first, second in reading.pairs(table)]
    labels = [set(map(composed, own)) for own in labels]
    try:
        return _one_to_one(_oriented(rows, labels, prefixes), labels)
    except KgzooError as error:
        raise KgzooError(f"{name}: {error}") from None


def _oriented(
    rows: Sequence[tuple[str, str]], labels: Sequence[Set[str]], prefixes: Sequence[str]
) -> list[tuple[str, str]]:
    """The pairs with domain 1 first, and without a header: a first row that names no entity."""
    unequal = [(first, second) for first, second in rows if first != second]
    straight, swapped = (
        any(
            prefixes[0] + row[flip] in labels[0] and prefixes[1] + row[1 - flip] in labels[1]
            for row in unequal
        )
        for flip in (0, 1)
    )
    flip = int(swapped and not straight)
    pairs = [(prefixes[0] + row[flip], prefixes[1] + row[1 - flip]) for row in rows]
    folded = {label.casefold() for known in labels for label in known}
    if len(pairs) > 1 and folded.isdisjoint(label.casefold() for label in pairs[0]):
        log.info("The alignment's first row, %r, is taken for a header.", rows[0])
        pairs = pairs[1:]
    if not pairs:
        raise KgzooError("there are no pairs")
    for pair in pairs:
        for domain, (label, known) in enumerate(zip(pair, labels, strict=True), 1):
            if label not in known:
                raise unknown(f"domain-{domain} entity", label, sorted(known))
    return pairs


def _one_to_one(pairs: Sequence[tuple[str, str]], labels: Sequence[Set[str]]) -> dict[str, str]:
    seconds: dict[str, str] = {}
    firsts: dict[str, str] = {}
    for first, second in pairs:
        for partners, label, partner in (seconds, first, second), (firsts, second, first):
            if (other := partners.setdefault(label, partner)) != partner:
                raise KgzooError(f"{label!r} is paired with both {other!r} and {partner!r}")
            if label != partner and label in labels[0] and label in labels[1]:
                raise KgzooError(
                    f"{label!r} is paired with {partner!r}, but both domains have a {label!r}; "
                    "if equal labels are different entities, pass --equal-labels different"
                )
    return {second: first for second, first in firsts.items() if second != first}
