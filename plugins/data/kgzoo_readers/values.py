"""What the values of a column say about it."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kgzoo import TRUTH_VALUES
from kgzoo_readers.grid import Column, Grid, Ints

# Among fewer rows, any pattern may be chance.
FEWEST_ROWS = 20

WHOLE = re.compile(r"[+-]?\d+")
FLOATED = re.compile(r"[+-]?\d+\.0")  # a whole number in a column that pandas has made floats
NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)? ?%?")
TIME = re.compile(
    r"(1\d|20)\d\d(\.0)?|[+-]?[\d#]{1,4}-[\d#]{2}(-[\d#]{2}([T ]\d.*)?)?"
    r"|\d\d?[/.-]\d\d?[/.-]\d{2,4}( \d.*)?|\d{4}/\d\d?/\d\d?"
    r"|(\d\d?[ -])?(Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec)[a-z]{,6}\.?[ -](\d\d?,? )?\d{4}"
)
NEVER_LABELS = "\\N", "####-##-##"
MISSING = frozenset(
    [*NEVER_LABELS, "NULL", "null", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "None"]
)

_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_SAMPLED_ROWS = 50_000
_TOLERANCE = 0.02
_LEAST_EVIDENCE = 8


def all_match(pattern: re.Pattern[str], column: Column) -> bool:
    """Whether there are values, and all but the missing ones match."""
    values = (value for value in column.values() if value not in MISSING)
    return bool(pattern.fullmatch(next(values, "\0"))) and all(map(pattern.fullmatch, values))


def are_fractions(column: Column) -> bool:
    return all_match(NUMBER, column) and not all_match(WHOLE, column)


def are_truth_values(column: Column) -> bool:
    return bool(len(column)) and all(value.lower() in TRUTH_VALUES for value in column.values())


def is_constant(column: Column, rows: int) -> bool:
    return len(column) == rows >= FEWEST_ROWS and len(column.distinct) == 1


def is_unique(column: Column, heads: Ints, tails: Ints) -> bool:
    """Whether each value belongs to one pair of entities, as an edge's id does, and is none."""
    count = len(column.distinct)
    if count < max(FEWEST_ROWS, len(column) / 4):
        return False
    heads, tails = heads[column.rows], tails[column.rows]
    pairs = pd.factorize(packed(np.minimum(heads, tails), np.maximum(heads, tails)))[0]
    if len(pd.unique(packed(pairs, column.codes))) > (1 + _TOLERANCE) * count:
        return False
    are_entities = np.isin(column.distinct, np.concatenate([heads, tails]), kind="table")
    return bool(are_entities.mean() < 0.5) or all_match(WHOLE, column)


def determining(column: Column, main: list[Ints]) -> int | None:
    """Which of the `main` columns the value follows from, with far fewer exceptions than chance."""
    size = min(len(column), _SAMPLED_ROWS)
    picks = np.random.default_rng(0).choice(len(column), size, replace=False)
    sample = np.stack([*(codes[column.rows[picks]] for codes in main), column.codes[picks]], 1)
    *keys, values = pd.DataFrame(sample).drop_duplicates().to_numpy().T
    if len(values) < FEWEST_ROWS:
        return None
    differ = 1 - ((np.unique_counts(values).counts / len(values)) ** 2).sum()
    for index, key in enumerate(keys):
        order = key.argsort(kind="stable")
        repeats = np.diff(key[order]) == 0
        exceptions, expected = (np.diff(values[order]) != 0)[repeats].sum(), differ * repeats.sum()
        if expected >= _LEAST_EVIDENCE and exceptions <= _TOLERANCE * expected:
            return index
    return None


def has_conflicts(keys: Ints, values: Ints) -> bool:
    """Whether more than a few keys have several values."""
    keys, values = pd.factorize(keys[values != 0])[0], values[values != 0]
    count = len(pd.unique(keys))
    return len(pd.unique(packed(keys, values))) > (1 + _TOLERANCE / 2) * count


def packed(first: Ints, second: Ints) -> Ints:
    return np.asarray(first.astype(np.int64) << 32 | second)


def as_numbers(grid: Grid, column: Column, what: str) -> NDArray[np.float64]:
    """Each row's number, or NaN."""
    texts = {code: column.texts[code] for code in column.distinct.tolist()}
    commas = [text for text in texts.values() if "," in text]
    is_ambiguous = all(map(_THOUSANDS.fullmatch, commas))
    by_code = np.full(len(column.texts), np.nan)
    for code, text in texts.items():
        if NUMBER.fullmatch(text) and not (is_ambiguous and "," in text):
            by_code[code] = float(text.replace(",", ".").rstrip(" %")) / (100 if "%" in text else 1)
        elif text not in MISSING:
            cause = (
                "has a comma for decimals or for thousands"
                if NUMBER.fullmatch(text)
                else "is no number"
            )
            row = int(column.rows[(column.codes == code).argmax()])
            raise grid.error(row, f"the {what} {text!r} {cause}")
    numbers = np.full(len(grid), np.nan)
    numbers[column.rows] = by_code[column.codes]
    return numbers


def share_matching(pattern: re.Pattern[str], values: Iterable[str]) -> float:
    found = [bool(pattern.fullmatch(value)) for value in values if value not in MISSING]
    return sum(found) / max(1, len(found))
