"""The user's table of relations that correspond, as `matches --relations` writes it."""

import numpy as np

from kgzoo import TRUTH_VALUES, KgzooError, Rows, Vocabulary
from kgzoo_quality.arrays import Ints


def paired_slots(rows: Rows, words: Vocabulary) -> Ints:
    """For each relation and role, the slot that its head fills in the first graph."""
    slots, seen = 2 * np.arange(len(words.relations) + len(words.roles)), set()
    for number, codes in enumerate(zip(*map(rows.column, range(3)), strict=True)):
        first, second, flag = (rows.texts[code] for code in codes)
        if not number and first not in words.relations and second not in words.relations:
            continue  # a header
        if (is_reversed := TRUTH_VALUES.get(flag.lower() or "false")) is None:
            raise KgzooError(f"whether {second!r} is reversed must be true or false, not {flag!r}")
        own, slot = words.relations[second], 2 * words.relations[first] + is_reversed
        # Where a relation is listed with several, the first row counts.
        if own not in seen:
            slots[own] = slot
        seen.add(own)
    return slots
