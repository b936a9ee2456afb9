"""The meanings of a table's columns, from their names and their values."""

import re
import shlex
from collections.abc import Mapping
from itertools import islice
from string import digits

import numpy as np

from kgzoo import TRUTH_VALUES, KgzooError
from kgzoo_readers import column_names as usual
from kgzoo_readers.column_choice import SLOTS
from kgzoo_readers.column_names import plain, stem
from kgzoo_readers.grid import Column, Grid, Ints
from kgzoo_readers.header import Header
from kgzoo_readers.layout import EDGE_ID, EMPTY, PAIR, Layout
from kgzoo_readers.values import (
    FEWEST_ROWS,
    NUMBER,
    TIME,
    WHOLE,
    all_match,
    are_fractions,
    are_truth_values,
    determining,
    has_conflicts,
    is_constant,
    is_unique,
    packed,
    share_matching,
)

USE_TUPLES = "for rows of a relation and its entities, use --format tuples"

_ENDS = "head", "tail"
_UNNAMED = re.compile(r"(Unnamed: \d+)?")
_SHARE = re.compile(r"[01]?[.,]\d+|[01]")
_VALUES_TRIED = 1000


def layout_by_header(grid: Grid, header: Header, earlier: Mapping[str, str]) -> Layout:
    """A column keeps the meaning that one of its name had `earlier`."""
    layout = Layout(header.names, _main_columns(grid, header) | dict(header.chosen))
    for place, name in enumerate(header.names):
        meaning = earlier.get(name.lower())
        if _UNNAMED.fullmatch(name):
            layout.meanings.setdefault(place, "ignore")
        elif _is_pair(header, layout, place, strictly=grid.names is not None):
            layout.meanings |= {place: PAIR, place + 1: PAIR}
        elif meaning and meaning not in (*SLOTS, PAIR, "entity", "name", "type"):
            layout.meanings.setdefault(place, meaning)
    undecided = [place for place in range(len(header.names)) if place not in layout.meanings]
    main = {slot: grid.codes(x) for slot in SLOTS if (x := layout.first(slot)) is not None}
    for place in undecided:
        _by_name(layout, place, grid.column(place), main)
    if set(undecided) & set(layout.all("head_type")):
        _tell_types_apart(grid, layout, main)
    for place in undecided:
        if place not in layout.meanings:
            _by_values(grid, layout, place, main)
    _refuse_misfits(grid, header, layout, undecided)
    if earlier.get("=roles") == "none":
        for place in set(undecided).intersection(layout.all("role")):
            layout.ignore(place, "is no role, since the run has none")
    if grid.names is None:
        roles = set(layout.all("role"))
        layout.names = [_role(x) if place in roles else x for place, x in enumerate(header.names)]
    return layout


def _main_columns(grid: Grid, header: Header) -> dict[int, str]:
    ends = header.ends
    if len(ends) > 1:  # `from` and `to` may be years
        ends = [x for x in ends if not all(all_match(TIME, grid.column(y)) for y in x)] or ends
        ends = [x for x in ends if len(grid.column(x[0]))] or ends
    keys = list(map(plain, header.names))
    # An id that is unique only within its type gives way to an index that is unique overall.
    alike = [pair for pair in ends if stem(keys[pair[0]]) == stem(keys[ends[0][0]])]
    ids = [pair for pair in alike if not keys[pair[0]].endswith(usual.NAME_WORDS)]
    unique = (pair for pair in ids if len(ids) > 1 and _is_one_entity(grid, keys, pair))
    head, tail = next(unique, ends[0])
    relations = [place for place in header.relations if place not in (head, tail)]
    if len(relations) > 1:
        relations = [x for x in relations if _may_be_relations(grid.column(x))] or relations
    elif relations and not header.chosen and keys[relations[0]] in usual.TRUTH:
        relations *= _may_be_relations(grid.column(relations[0])) or len(grid) < FEWEST_ROWS
    return {head: "head", tail: "tail"} | dict.fromkeys(relations[:1], "relation")


def _may_be_relations(column: Column) -> bool:
    is_id = len(column.distinct) == len(column) >= FEWEST_ROWS
    return (
        bool(len(column))
        and not is_id
        and not (are_truth_values(column) and len(column.distinct) == 2)
    )


def _is_one_entity(grid: Grid, keys: list[str], ends: tuple[int, int]) -> bool:
    """Whether each label in these columns always has the same name and type."""
    labels = np.concatenate([grid.codes(place) for place in ends])
    for word in *usual.NAME_WORDS, *usual.TYPE_WORDS:
        names = [stem(keys[place]) + word for place in ends]
        if set(names) <= set(keys):
            values = np.concatenate([grid.codes(keys.index(name)) for name in names])
            if has_conflicts(labels, values):
                return False
    return True


def _tell_types_apart(grid: Grid, layout: Layout, main: Mapping[str, Ints]) -> None:
    """Where each type numbers its own entities, drug 7 is not disease 7."""

    def of_both(what: str) -> Ints | None:
        places = [x for end in _ENDS if (x := layout.first(f"{end}_{what}")) is not None]
        return np.concatenate(list(map(grid.codes, places))) if len(places) == 2 else None

    labels, types, names = (
        np.concatenate([main[x] for x in _ENDS]),
        of_both("type"),
        of_both("name"),
    )
    if types is None or not types.all() or not has_conflicts(labels, types):
        return
    if names is None:
        are_apart = all(all_match(WHOLE, grid.column(place)) for place in layout.all(*_ENDS))
    else:
        are_apart = has_conflicts(labels, names) and not has_conflicts(packed(labels, types), names)
    if are_apart:
        layout.meanings |= {layout.all(f"{end}_type")[0]: f"{end}_namespace" for end in _ENDS}


def _by_name(layout: Layout, place: int, column: Column, main: Mapping[str, Ints]) -> None:
    key, rows = plain(layout.names[place]), len(main["head"])
    is_weight = usual.WEIGHT.fullmatch(key) and not layout.all("weight")
    if not len(column):
        return
    if key in usual.FALSITY and are_truth_values(column):
        layout.meanings[place] = "negated"
    elif (key in usual.TRUTH or (is_weight and _has_zeros(column))) and are_truth_values(column):
        layout.meanings[place] = "truth"
    elif is_weight and share_matching(NUMBER, islice(column.values(), _VALUES_TRIED)) >= 0.5:
        layout.meanings[place] = "weight"
    elif key in usual.ROW_IDS and len(column.distinct) == rows:
        layout.ignore(place, "numbers the rows", EDGE_ID)
    for slot, codes in main.items():
        own = stem(plain(layout.names[layout.all(slot)[0]]))
        words = {key.removeprefix(x) for x in (own, slot)} | {
            key.removesuffix(x) for x in (own, slot)
        }
        if own == "" and slot == "relation":  # KGTK's `label;label`
            words.add(key.removeprefix("label"))
        if place not in layout.meanings:
            _as_attribute(layout, place, slot, words - {key}, column, codes)


def _as_attribute(
    layout: Layout, place: int, slot: str, words: set[str], column: Column, codes: Ints
) -> None:
    """`words` are what the column's name may say of the head, the relation or the tail."""
    if "label" in words and slot != "relation" and len(column) >= FEWEST_ROWS:
        # Neo4j calls a type a label.
        is_shared = 2 * len(column.distinct) < len(np.unique(codes[column.rows]))
        words = {"type"} if is_shared else words
    if not words.isdisjoint(usual.TYPE_WORDS) and slot != "relation":
        layout.meanings[place] = f"{slot}_type"
    elif not words.isdisjoint([*usual.NAME_WORDS, "display"]) and not layout.all(f"{slot}_name"):
        layout.meanings[place] = f"{slot}_name"
    elif not words.isdisjoint(usual.SUFFIXES[1:]):
        layout.ignore(place, f"describes the {slot}")


def _has_zeros(column: Column) -> bool:
    """A score that is only ever 0 or 1 says whether the row is true."""
    return {TRUTH_VALUES.get(x) for x in islice(column.values(), 3) if "-" not in x} == {
        True,
        False,
    }


def _by_values(grid: Grid, layout: Layout, place: int, main: Mapping[str, Ints]) -> None:
    column, name = grid.column(place), layout.names[place]
    if not len(column):
        layout.meanings[place] = EMPTY
    elif len(column) < FEWEST_ROWS:
        layout.meanings[place] = "role"
    elif is_constant(column, len(grid)):
        layout.ignore(place, "is the same in every row")
    elif (index := determining(column, list(main.values()))) is not None:
        slot, words = list(main)[index], set(re.findall("[a-z]+", name.lower()))
        _as_attribute(layout, place, slot, words, column, main[slot])
        if place not in layout.meanings:
            layout.ignore(place, f"describes the {slot}")
    elif is_unique(column, main["head"], main["tail"]):
        layout.ignore(place, "is different for every edge")
    elif are_fractions(column) and all_match(_SHARE, column) and not layout.all("weight"):
        raise _ambiguous(grid, name, "numbers from 0 to 1", "weight", "role", "ignore")
    else:
        layout.meanings[place] = "role"


def _is_pair(header: Header, layout: Layout, place: int, strictly: bool) -> bool:
    keys = list(map(plain, header.names[place : place + 2]))
    if len(keys) < 2 or place in layout.meanings or place + 1 in layout.meanings:
        return False
    if strictly:
        return [key.rstrip(digits) for key in keys] == ["role", "value"]
    if not all(keys) or any(key.isdigit() for key in keys):
        return False
    return bool(usual.PAIR_ROLE.fullmatch(keys[0]) and usual.PAIR_VALUE.fullmatch(keys[1]))


def _role(name: str) -> str:
    """Words are typed in any letter case. Identifiers, such as P580 or an IRI, are not."""
    return name if re.search(r"[\d:/]", name) else name.lower()


def _refuse_misfits(grid: Grid, header: Header, layout: Layout, guessed: list[int]) -> None:
    roles = [place for place in layout.all("role") if place in guessed]
    if not layout.all("relation"):
        for place in roles:
            column = grid.column(place)
            if len(column) == len(grid) and not all_match(TIME, column):
                raise _ambiguous(
                    grid, header.names[place], "what may be the relations", "relation", "role"
                )
    if grid.names is not None:
        return
    if entities := [header.names[x] for x in header.numbered_entities if x in guessed]:
        raise KgzooError(f"{grid.source} has a column {entities[0]!r}; {USE_TUPLES}")
    if {"role", "value"} <= {header.names[place].lower() for place in guessed}:
        raise KgzooError(f"{grid.source}: a pair of columns must be role, then value")


def _ambiguous(grid: Grid, name: str, holds: str, *meanings: str) -> KgzooError:
    options = [f"--columns {shlex.quote(f'{x}={name.replace(",", "")}')}" for x in meanings]
    return KgzooError(
        f"{grid.source}: the column {name!r} holds {holds}; pass {', or '.join(options)}"
    )
