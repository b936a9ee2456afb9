"""Numbers and dates, as ordered values."""

import math
import re
from collections import defaultdict

from kgzoo.data.rows import Rows
from kgzoo.errors import KgzooError

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_DATE = re.compile(r"([+-]?\d{4,})-(\d\d)(?:-(\d\d))?(?:[TZ ].*)?")
# As the RDF and Wikidata readers write a literal.
_QUOTED = re.compile(r'"([^"]*)"(\^\^\S+)?')
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")


def as_number(label: str) -> float:
    """The value of a number or an ISO date, and else NaN. A date is a year with a fraction."""
    text = quoted[1] if (quoted := _QUOTED.fullmatch(label)) else label
    if _NUMBER.fullmatch(text):
        return value if math.isfinite(value := float(text)) else math.nan
    if date := _DATE.fullmatch(text):
        month, day = (max(int(part or 1), 1) - 1 for part in date.groups()[1:])
        return float(date[1]) + (month + day / 31) / 12
    return math.nan


def read_numbers(rows: Rows, entities: set[str]) -> dict[str, dict[str, float]]:
    """From rows of an entity, an attribute and a value, or with a column for each attribute."""
    table = [rows.row(index) for index in range(len(rows))]
    start = next((index for index, row in enumerate(table) if row and row[0] in entities), 0)
    header, body = table[start - 1] if start else [], table[start:]
    is_long = all(len(x) <= 3 for x in body) and any(
        len(x) == 3 and not any(map(str.isdigit, x[1][:1])) and x[1] for x in body
    )
    if not is_long and not header:
        raise KgzooError(
            "expected an entity, an attribute and a value in each row, or a header that names "
            "the attribute of each column"
        )
    cells = [
        (row[0], *pair)
        for row in body
        for pair in ([row[1:3]] if is_long else zip(header[1:], row[1:], strict=False))
        if len(pair) == 2 and pair[1]
    ]
    texts = defaultdict(list)
    for _, attribute, text in cells:
        texts[attribute].append(text)
    commas = {attribute: _meaning_of_comma(attribute, own) for attribute, own in texts.items()}
    numbers: dict[str, dict[str, float]] = defaultdict(dict)
    for label, attribute, text in cells:
        if not math.isnan(value := as_number(text.replace(",", commas[attribute]))):
            numbers[label][attribute] = value
        elif is_long and text.upper() not in ("NA", "N/A", "NAN", "NULL", "NONE", "\\N"):
            raise KgzooError(
                f"the {attribute} of {label!r} is {text!r}, which is neither a number nor a date "
                "such as 1999-12-31"
            )
    return dict(numbers)


def _meaning_of_comma(attribute: str, texts: list[str]) -> str:
    """A decimal point, or nothing if it groups thousands."""
    if not all(map(_GROUPED.fullmatch, with_comma := [x for x in texts if "," in x])):
        return "."
    if not with_comma or any(x.count(",") > 1 or "." in x for x in texts):
        return ""
    raise KgzooError(
        f"the {attribute} {with_comma[0]!r} may have a decimal comma or one between thousands; "
        "save the numbers with a decimal point"
    )
