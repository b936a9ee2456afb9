"""JSON records: one to a line, in an array, or alone."""

import json
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from kgzoo import MAX_QUALIFIERS, Reader, Statement, line_error, read_text
from kgzoo_readers import wikidata
from kgzoo_readers.header import Header

log = logging.getLogger("kgzoo.readers")

MAX_RECORD = 2**25

# Numbers stay as they were written. NaN, as pandas writes a gap, is absent.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
_BETWEEN = re.compile(r"[\s,]*")
_BLOCK = 2**22


class Json(Reader):
    def read(self, path: Path) -> Iterator[Statement]:
        skipped: Counter[str] = Counter()
        for line, record in _records(path, self.options.encoding):
            try:
                if not isinstance(record, dict):
                    raise ValueError(f"expected an object, found {str(record)[:60]}")
                facts: Iterable[Statement]
                if wikidata.is_entity(record):
                    facts = wikidata.statements(record, skipped)
                else:
                    facts = [_fact(record, self.options.columns)]
                for fact in facts:
                    if (qualifiers := (len(fact) - 3) // 2) > MAX_QUALIFIERS:
                        raise ValueError(f"{qualifiers} qualifiers; the limit is {MAX_QUALIFIERS}")
                    yield fact
            except ValueError as error:
                raise line_error(path, line, str(error)) from None
        if skipped:
            counts = ", ".join(f"{count:,} {what}" for what, count in skipped.items())
            log.info("%s: left out %s.", path, counts)


def _records(path: Path, encoding: str | None) -> Iterator[tuple[int, Any]]:
    """Each record with its line. An array's records come one by one, so a dump is never held."""
    blocks = read_text(path, encoding, _BLOCK)
    text, line, done, in_array = "", 1, 0, False
    while True:
        start = _BETWEEN.match(text, done).end()  # type: ignore[union-attr]
        line += text.count("\n", done, start)
        if text[start : start + 1] == "[]"[in_array]:
            done, in_array = start + 1, not in_array
            continue
        try:
            record, done = _DECODER.raw_decode(text, start)
        except RecursionError:
            raise line_error(path, line, "nested too deeply") from None
        except json.JSONDecodeError as error:
            failed = line + text.count("\n", start, error.pos)
            # What fails before the last line at hand cannot be mended by more text.
            block = "" if "\n" in text[error.pos :] else next(blocks, "")
            if not block and start == len(text) and not in_array:
                return
            if not block:
                raise line_error(path, failed, f"not JSON: {error.msg}") from None
            if len(text) - start > MAX_RECORD:
                cause = f"a record longer than the limit of {MAX_RECORD:,} characters"
                raise line_error(path, line, cause) from None
            text, done = text[start:] + block, 0
        else:
            yield line, record
            line += text.count("\n", start, done)


def _fact(record: dict[str, Any], columns: str | None) -> Statement:
    head, relation, tail, roles, relation_is_key = _layout(tuple(record), columns)
    keys = (head, relation, tail) if relation_is_key else (head, tail)
    fact = [_label(key, record[key]) for key in keys]
    if "" in fact:
        raise ValueError(f"{keys[fact.index('')]!r} has no value")
    if not relation_is_key:
        fact.insert(1, relation)
    for role in roles:
        values = record[role]
        for value in values if isinstance(values, list) else [values]:
            if label := _label(role, value):
                fact += role.strip(), label
    return fact


@lru_cache(2**16)
def _layout(keys: tuple[str, ...], columns: str | None) -> tuple[str, str, str, list[str], bool]:
    """The head's key, the relation or its key, the tail's key, the roles, and which it was."""
    if header := Header.parse(keys, columns):
        head, relation, tail = (keys[column] for column in header.main)
        return head, relation, tail, [keys[column] for column in header.further], True
    for first, second in ("_h", "_t"), ("0", "1"):
        stems = [key.removesuffix(first) for key in keys if key.endswith(first)]
        if stems := [stem for stem in stems if stem and stem + second in keys]:
            relation = min(stems, key=len)
            head, tail = relation + first, relation + second
            # N is the arity.
            return head, relation, tail, [k for k in keys if k not in (head, tail, "N")], False
    raise ValueError(
        "expected the keys RELATION_h and RELATION_t, RELATION0 and RELATION1, or head, relation "
        f"and tail, or a Wikidata entity; found {list(keys[:8])}; see --columns"
    )


def _label(key: str, value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, dict | list):
        raise ValueError(f"the value of {key!r} is nested, where a label is expected")
    return "" if value is None else json.dumps(value)
