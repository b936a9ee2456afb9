"""The statements of Wikidata entities, as its API and its dumps give them."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from kgzoo import Metadata, Statement
from kgzoo_readers.annotations import language_turn

_PREFIXES = {"item": "Q", "property": "P", "lexeme": "L"}
_GREGORIAN, _EARTH = "Q1985727", "Q2"
_TIME = re.compile(r"([+-]?)(\d{1,20})-(\d\d)-(\d\d)(T.*)")
_MILLENNIUM, _CENTURY, _DECADE, _YEAR, _MONTH, _DAY = range(6, 12)


def is_entity(record: dict[str, Any]) -> bool:
    if "entities" in record or "id" not in record:
        return isinstance(record.get("entities"), dict)
    has_statements = "claims" in record or "lemmas" in record or record.get("type") == "mediainfo"
    return has_statements or isinstance(record.get("labels"), dict)


def statements(
    record: dict[str, Any], skipped: Counter[str], found: Metadata
) -> Iterator[Statement]:
    """Counts in `skipped` what states no fact, and adds names and descriptions to `found`."""
    try:
        for entity in _entities(record):
            for own, key in (
                (found.names, "lemmas"),
                (found.names, "labels"),
                (found.descriptions, "descriptions"),
            ):
                if by_language := entity.get(key):
                    text = by_language[min(by_language, key=language_turn)]
                    own[entity["id"].strip()] = (
                        text if isinstance(text, str) else text["value"]
                    ).strip()
            for claim in _listed(entity.get("claims") or entity.get("statements")):
                if claim.get("rank") == "deprecated":
                    skipped["deprecated statements"] += 1
                elif main := _pair(claim["mainsnak"], skipped):
                    pairs = (_pair(snak, skipped) for snak in _listed(claim.get("qualifiers")))
                    yield [
                        entity["id"].strip(),
                        *main,
                        *(label for pair in pairs for label in pair),
                    ]
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"not a Wikidata entity: {type(error).__name__}: {error}") from None


def _entities(record: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A lexeme's forms and senses have ids and statements of their own."""
    for entity in record["entities"].values() if "entities" in record else [record]:
        yield from (entity, *(entity.get("forms") or ()), *(entity.get("senses") or ()))


def _listed(by_property: Any) -> list[Any]:
    # Where there are none, Wikidata writes [] in place of {}.
    return [each for group in (by_property or {}).values() for each in group]


def _pair(snak: dict[str, Any], skipped: Counter[str]) -> tuple[str, ...]:
    if "datavalue" not in snak:
        skipped["unknown or absent values"] += 1
        return ()
    datavalue = snak["datavalue"]
    return snak["property"].strip(), _label(datavalue["type"].strip(), datavalue["value"]).strip()


def _label(kind: str, value: Any) -> str:
    """An entity's id, or a literal in quotes."""
    match kind:
        case "wikibase-entityid":
            return str(value.get("id") or _PREFIXES[value["entity-type"]] + value["numeric-id"])
        case "monolingualtext":
            return f"{_quoted(value['text'])}@{value['language']}"
        case "time":
            return _quoted(_time(value))
        case "quantity":
            return _quoted(_number(value["amount"]) + _unless_usual(value["unit"], "1"))
        case "globecoordinate":
            place = f"{_number(value['latitude'])},{_number(value['longitude'])}"
            return _quoted(place + _unless_usual(value.get("globe"), _EARTH))
        case "string":
            return _quoted(value)
    raise ValueError(f"unknown type of Wikidata value, {kind!r}")


def _time(value: dict[str, Any]) -> str:
    """One spelling for each period: Wikidata keeps whatever was typed beyond the precision."""
    if not (parts := _TIME.fullmatch(value["time"].strip())):
        raise ValueError(f"not a Wikidata time: {value['time']!r}")
    sign, digits, month, day, clock = parts.groups()
    year, precision = int(digits), int(value["precision"])
    if precision in (_MILLENNIUM, _CENTURY):  # the 19th century runs from 1801 to 1900
        year += -year % 10 ** (_YEAR - precision)
    elif precision == _DECADE:
        year -= year % 10
    month, day = month if precision >= _MONTH else "00", day if precision >= _DAY else "00"
    clock = clock if precision > _DAY else "T00:00:00Z"
    # The calendars differ by days, so a year is the same in both.
    calendar = _unless_usual(value.get("calendarmodel"), _GREGORIAN) * (precision > _YEAR)
    return f"{sign or '+'}{year:04}-{month}-{day}{clock}/{precision}{calendar}"


def _number(text: str) -> str:
    """Without zeros at the end of its decimals."""
    text = text.strip()
    return text.rstrip("0").removesuffix(".") if re.fullmatch(r"[+-]?\d*\.\d+", text) else text


def _unless_usual(address: str | None, usual: str) -> str:
    """The id at the end of a unit's, calendar's or globe's address, after a space."""
    item = (address or usual).strip().rpartition("/")[2]
    return "" if item == usual else f" {item}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
