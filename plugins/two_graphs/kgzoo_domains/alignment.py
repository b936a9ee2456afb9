"""A list of entities that two graphs know by different labels."""

import logging
from collections.abc import Sequence, Set
from dataclasses import replace
from functools import partial
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from kgzoo import TRUTH_VALUES, KgzooError, Reading, Rows, unknown

log = logging.getLogger("kgzoo.domains")

_MOST_COLUMNS, _MOST_TITLES = 64, 3
_composed = partial(normalize, "NFC")


def label_prefixes(equal_labels: str) -> tuple[str, str]:
    return ("1:", "2:") if equal_labels == "different" else ("", "")


def read_aliases(
    parts: Sequence[Any], reading: Reading, labels: Sequence[Set[str]], prefixes: Sequence[str]
) -> dict[str, str]:
    """For each aligned label of domain 2, its label in domain 1. `labels` are the domains'."""
    name = "the alignment" if isinstance(parts[0], pd.DataFrame) else str(parts[0])
    labels = [set(map(_composed, own)) for own in labels]
    known = {
        x.removeprefix(start) for own, start in zip(labels, prefixes, strict=True) for x in own
    }
    reading = replace(reading, values={k: v for k, v in reading.values.items() if k != "columns"})
    tables = [reading.pairs(part).rewrite(_composed) for part in parts]
    try:
        pairs = [pair for x in tables for pair in _oriented(_pairs(x, known), labels, prefixes)]
        return _one_to_one(pairs, labels)
    except KgzooError as error:
        raise KgzooError(f"{name}: {error}") from None


def _pairs(rows: Rows, known: Set[str]) -> list[tuple[str, str]]:
    """From the two columns that hold entities. Another may say whether a pair is true."""
    columns = list(map(rows.column, range(min(max(2, rows.width), _MOST_COLUMNS))))
    is_known = np.array([text in known for text in rows.texts])
    counts = [len(np.unique(column[is_known[column]])) for column in columns]
    # A column of row numbers may hold as many labels, but it comes first and has no name.
    if len(columns) > 2 and not columns[0][0]:
        counts[0] = 0
    first, second, *others = sorted(range(len(columns)), key=lambda place: -counts[place])
    is_true = np.ones(len(rows), bool)
    for place in others:
        if counts[place] == counts[second] > 2:
            raise KgzooError("three columns hold entities, where two are expected")
        truth = [TRUTH_VALUES.get(rows.texts[code].lower()) for code in columns[place].tolist()]
        if None not in truth[1:] and True in truth:
            is_true &= [each is not False for each in truth]
    if not is_true.all():
        log.info("The alignment marks %d pairs as false.", (~is_true).sum())
    left, right = (columns[place][is_true].tolist() for place in sorted([first, second]))
    return [(rows.texts[one], rows.texts[two]) for one, two in zip(left, right, strict=True)]


def _oriented(
    rows: Sequence[tuple[str, str]], labels: Sequence[Set[str]], prefixes: Sequence[str]
) -> list[tuple[str, str]]:
    """The pairs with domain 1 first, and without the first rows if they name no entity."""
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
    for row in rows[:_MOST_TITLES]:
        if len(pairs) > 1 and folded.isdisjoint(label.casefold() for label in pairs[0]):
            log.info("The alignment's row %r is taken for a title or header.", row)
            pairs = pairs[1:]
    if not pairs:
        raise KgzooError("there are no pairs")
    for pair in pairs:
        if not (pair[0].removeprefix(prefixes[0]) and pair[1].removeprefix(prefixes[1])):
            raise KgzooError(f"expected a label from each domain, but {''.join(pair)!r} is alone")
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
