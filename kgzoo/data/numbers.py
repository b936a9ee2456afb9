"""Numbers and dates, as ordered values."""

import math
import re
from collections import defaultdict
from collections.abc import Container, Sequence
from unicodedata import normalize

import torch
from torch import Tensor

from kgzoo.data.rows import Rows
from kgzoo.errors import KgzooError

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_DATE = re.compile(r"([+-]?\d{4,})[-/](\d\d)(?:[-/](\d\d))?(?:[TZ ].*)?")
# As the RDF and Wikidata readers write a literal.
_QUOTED = re.compile(r'"([^"]*)"(\^\^\S+)?')
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_LOOKS_NUMERIC = re.compile(r"\W{0,2}\d")
_SPACING = re.compile(r"(?<=\d)[ ](?=\d{3}\b)")
_ATTRIBUTE = re.compile(r"attribute|property|relation|predicate|variable|measure", re.IGNORECASE)
_NUMBERED_SHARE = 0.25
_MISSING = {"", "-", "NA", "N/A", "#N/A", "NAN", "NULL", "NONE", "\\N"}


def as_number(label: str) -> float:
    """The value of a number or an ISO date, and else NaN. A date is a year with a fraction."""
    text = quoted[1] if (quoted := _QUOTED.fullmatch(label)) else label
    if _NUMBER.fullmatch(text):
        return value if math.isfinite(value := float(text)) else math.nan
    if date := _DATE.fullmatch(text):
        month, day = (max(int(part or 1), 1) - 1 for part in date.groups()[1:])
        return float(date[1]) + (month + day / 31) / 12
    return math.nan


def entity_values(labels: Sequence[str], heads: Tensor) -> Tensor:
    """Each label's value, or NaN. Where many `heads` are whole numbers, those are only ids."""
    values = heads.new_tensor(list(map(as_number, labels)), dtype=torch.float64)
    is_whole = heads.new_tensor(list(map(str.isdecimal, labels)), dtype=torch.bool)
    is_padded = heads.new_tensor([x[:1] == "0" and x != "0" for x in labels], dtype=torch.bool)
    is_numbered = is_whole[heads].float().mean() > _NUMBERED_SHARE
    return values.masked_fill(is_whole & (is_numbered | is_padded), torch.nan)


def read_numbers(rows: Rows, entities: Container[str]) -> dict[str, dict[str, float]]:
    """From rows of an entity, an attribute and a value, or with a column for each attribute."""
    by_attribute = defaultdict(list)
    for label, attribute, text in _cells(rows, entities):
        if text.upper() not in _MISSING:
            by_attribute[attribute].append((label, _SPACING.sub("", normalize("NFKC", text))))
    numbers: dict[str, dict[str, float]] = defaultdict(dict)
    for attribute, cells in by_attribute.items():
        marks = _marks(attribute, [text for _, text in cells])
        for label, text in cells:
            if math.isnan(value := as_number(text.translate(marks))):
                raise KgzooError(
                    f"the {attribute} of {label!r} is {text!r}, which is neither a number nor a "
                    "date such as 1999-12-31"
                )
            numbers[label][attribute] = value
    return dict(numbers)


def _cells(rows: Rows, entities: Container[str]) -> list[tuple[str, str, str]]:
    """Each value with its entity and attribute. Columns of text are left out."""
    columns = [[rows.texts[x] for x in rows.column(place).tolist()] for place in range(rows.width)]
    key = max(columns, key=lambda column: len({x for x in column if x in entities}), default=[])
    others = [column for column in columns if column is not key]
    # Titles and headers come before the first row with a value.
    is_data = [
        label in entities or any(_LOOKS_NUMERIC.match(column[row]) for column in others)
        for row, label in enumerate(key)
    ]
    start = is_data.index(True) if any(is_data) else len(key)
    header = max(range(start), key=lambda row: sum(bool(x[row]) for x in columns), default=None)
    names = ["" if header is None else column[header] for column in others]
    numeric: dict[str | int, list[str]] = {}
    texts: dict[str | int, list[str]] = {}
    for place, (name, column) in enumerate(zip(names, others, strict=True)):
        if filled := [x for x in column[start:] if x.upper() not in _MISSING]:
            is_numeric = 2 * sum(bool(_LOOKS_NUMERIC.match(x)) for x in filled) >= len(filled)
            (numeric if is_numeric else texts)[name or place] = column[start:]
    named = [x for name, x in texts.items() if header is None or _ATTRIBUTE.fullmatch(str(name))]
    if named and (
        values := [x for name, x in numeric.items() if len(numeric) == 1 or name == "value"]
    ):
        return list(zip(key[start:], named[0], values[0], strict=True))
    if header is None or not numeric:
        raise KgzooError(
            "expected an entity, an attribute and a value in each row, or a header that names "
            "the attribute of each column"
        )
    return [
        (label, name, text)
        for name, column in numeric.items()
        if isinstance(name, str)
        for label, text in zip(key[start:], column, strict=True)
    ]


def _marks(attribute: str, texts: list[str]) -> dict[int, str]:
    """What to put in place of commas and points, so that only a decimal point is left."""
    if not all(map(_GROUPED.fullmatch, with_comma := [x for x in texts if "," in x])):
        has_both = any("." in x for x in with_comma)
        return {ord(","): "."} | ({ord("."): ""} if has_both else {})
    if not with_comma or any(x.count(",") > 1 or "." in x for x in texts):
        return {ord(","): ""}
    raise KgzooError(
        f"the {attribute} {with_comma[0]!r} may have a decimal comma or one between thousands; "
        "save the numbers with a decimal point"
    )
