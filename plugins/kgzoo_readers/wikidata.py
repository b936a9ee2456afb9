"""The statements of Wikidata entities, as its API and its dumps give them."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from kgzoo import Statement

_PREFIXES = {"item": "Q", "property": "P", "lexeme": "L"}


def is_entity(record: dict[str, Any]) -> bool:
    return isinstance(record.get("entities"), dict) or ("id" in record and "claims" in record)


def statements(record: dict[str, Any], skipped: Counter[str]) -> Iterator[Statement]:
    """Counts in `skipped` what states no fact."""
    try:
        for entity in record["entities"].values() if "entities" in record else [record]:
            for claim in _listed(entity.get("claims")):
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
            return _quoted(f"{value['time']}/{value['precision']}")
        case "quantity":
            unit = value["unit"].rpartition("/")[2]
            return _quoted(value["amount"] if unit == "1" else f"{value['amount']} {unit}")
        case "globecoordinate":
            return _quoted(f"{value['latitude']},{value['longitude']}")
        case "string":
            return _quoted(value)
    raise ValueError(f"unknown type of Wikidata value, {kind!r}")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
