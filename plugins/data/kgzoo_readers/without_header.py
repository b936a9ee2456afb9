"""The meanings of a table's columns, from their values alone."""

import re

import numpy as np

from kgzoo import KgzooError
from kgzoo_readers.column_choice import MEANINGS, SLOTS, ColumnChoice
from kgzoo_readers.grid import Column, Grid
from kgzoo_readers.layout import JSON_WEIGHT, Layout
from kgzoo_readers.values import (
    FEWEST_ROWS,
    TIME,
    WHOLE,
    all_match,
    are_fractions,
    are_truth_values,
    determining,
    is_constant,
)

_JSON_OBJECT = re.compile(r"\{.*\}", re.DOTALL)
_SIGNS = re.compile(r"[+-]?1|[^\W\d]+")
_MOST_COLUMNS = 16
_RELATION_FIRST = "relation", "head", "tail"
_OR_INSIST = "if these are roles and their values, pass --format statements"


def layout_in_order(words: list[str]) -> Layout:
    """Each word is a column's meaning, or else its role."""
    meanings = [word if word in (*MEANINGS, JSON_WEIGHT) else "role" for word in words]
    names = [
        str(n) if x == y else x for n, (x, y) in enumerate(zip(words, meanings, strict=True), 1)
    ]
    return Layout(names, dict(enumerate(meanings)))


def words_of(layout: Layout) -> list[str]:
    meanings = [layout.meanings[place] for place in range(len(layout.names))]
    return [name if x == "role" else x for name, x in zip(layout.names, meanings, strict=True)]


def layout_by_numbers(grid: Grid, choice: ColumnChoice) -> Layout:
    """Head, relation and tail, unless they are given, are the first of the other columns."""
    names = [str(place + 1) for place in range(grid.cells.width)]
    if (chosen := choice.places(names)) is None:
        raise KgzooError(
            f"{grid.source} has {len(names)} columns, too few for --columns {choice.text}"
        )
    free = [place for place in range(len(names)) if place not in chosen]
    given = set(chosen.values())
    slots = [] if {"head", "tail"} <= given else [slot for slot in SLOTS if slot not in given]
    if len(free) < len(slots):
        raise KgzooError(
            f"{grid.source}: --columns {choice.text} leaves no column for the {slots[-1]}"
        )
    layout = Layout(names, chosen | dict(zip(free, slots, strict=False)))
    for place in free[len(slots) :]:
        layout.ignore(place, "has no meaning in --columns")
    return layout


def layout_by_values(grid: Grid, is_guess: bool) -> Layout | None:
    """None for statements: head, relation and tail, then pairs of a role and a value."""
    lengths, width = grid.cells.lengths, grid.cells.width
    if not 2 <= width <= _MOST_COLUMNS or 2 * (lengths == width).sum() < len(grid):
        return None
    columns = list(map(grid.column, range(width)))
    if width <= len(SLOTS):
        return _narrow(grid, columns, is_guess)
    words = _main_columns(grid, columns)
    further = [_meaning(column, len(grid)) for column in columns[len(words) :]]
    if words[0] == "head" and width % 2 and not (all(further) and _cannot_be_roles(columns[3])):
        if is_guess:
            _refuse_false_pairs(grid, columns)
        return None
    if None in further or further.count("weight") > 1 or further.count("truth") > 1:
        return None
    times = iter({1: ["time"], 2: ["start", "end"]}.get(further.count("time"), []))
    for number, word in enumerate(further, len(words) + 1):
        words.append(next(times, f"time{number}") if word == "time" else str(word))
    layout = layout_in_order(words)
    for place in layout.all("ignore"):
        layout.ignore(place, "says nothing of the facts")
    return layout


def _narrow(grid: Grid, columns: list[Column], is_guess: bool) -> Layout | None:
    is_numbered = len(columns) == len(SLOTS) and all(all_match(WHOLE, x) for x in columns)
    if is_numbered and re.search(r"2id\.[^/\\]*$", grid.source):  # as OpenKE names its files
        is_usual = (
            len(grid) >= FEWEST_ROWS and len(columns[1].distinct) < len(columns[2].distinct) / 2
        )
        return None if is_usual else layout_in_order(["head", "tail", "relation"])
    if len(grid) < FEWEST_ROWS or grid.cells.lengths.min() < len(columns):
        return None
    first, second, *third = columns
    if not third:
        recur = len(np.union1d(first.distinct, second.distinct)) < 1.5 * len(grid)
        return layout_in_order(["head", "tail"]) if recur else None
    are_entities = _overlap(second, first) and not is_numbered
    if are_entities and len(second.distinct) >= FEWEST_ROWS / 2 and are_fractions(third[0]):
        return layout_in_order(["head", "tail", "weight"])
    if is_guess:
        _refuse_other_orders(grid, columns, are_entities, is_numbered)
    return None


def _refuse_other_orders(
    grid: Grid, columns: list[Column], are_entities: bool, is_numbered: bool
) -> None:
    """A graph has far fewer relations than entities."""
    first, second, third = (len(column.distinct) for column in columns)
    if second < FEWEST_ROWS / 2 or (_overlap(columns[2], columns[0]) and not is_numbered):
        return
    if not is_numbered and not are_entities and first < third:
        return  # these look more like tuples
    if second >= (1.5 if are_entities else 5) * third:
        options = "--columns head,tail,relation, or for weights --columns head,tail,weight"
        finding = f"the second column has {second:,} labels and the third {third:,}"
    elif is_numbered and second >= 5 * first:
        options = "--columns relation,head,tail"
        finding = f"the second column has {second:,} labels and the first {first:,}"
    else:
        return
    raise KgzooError(
        f"{grid.source}: {finding}, so the second may not be the relation; pass {options}, or if "
        "it is, --columns head,relation,tail"
    )


def _main_columns(grid: Grid, columns: list[Column]) -> list[str]:
    """The first column may be an id, and as in ConceptNet the relation may follow it."""
    ids, second, third, fourth = columns[:4]
    if len(ids.distinct) < len(grid) or _meaning(fourth, len(grid)):
        return list(SLOTS)
    first, *triple = grid.cells.row(0)[:4]
    if all(len(label) > 3 and label in first for label in triple):  # the id spells out the triple
        return ["ignore", *(_RELATION_FIRST if triple[0].startswith("/r/") else SLOTS)]
    if len(grid) < FEWEST_ROWS:
        return list(SLOTS)
    counts_up = all(x.isdecimal() and int(x) == n for n, x in enumerate(ids.values(), first == "1"))
    if len(third.distinct) < len(second.distinct) and (counts_up or _overlap(fourth, second)):
        return ["ignore", *SLOTS]
    if _overlap(fourth, third) and not all_match(WHOLE, fourth) and not _overlap(third, ids):
        return ["ignore", *_RELATION_FIRST]
    return list(SLOTS)


def _overlap(first: Column, second: Column) -> bool:
    """Whether most labels of the first are in the second too."""
    return bool(len(first)) and bool(np.isin(first.distinct, second.distinct).mean() > 0.5)


def _meaning(column: Column, rows: int) -> str | None:
    if all_match(_JSON_OBJECT, column):
        return JSON_WEIGHT if '"weight"' in next(column.values()) else "ignore"
    if all_match(TIME, column):
        return "time"
    # 0 and 1 may as well be weights or times.
    if are_truth_values(column) and all_match(_SIGNS, column) and len(column) == rows:
        return "truth" if rows >= FEWEST_ROWS or len(column.distinct) > 1 else None
    if are_fractions(column):
        return "weight"
    return "ignore" if is_constant(column, rows) or not len(column) else None


def _cannot_be_roles(column: Column) -> bool:
    return all_match(TIME, column) or are_fractions(column) or all_match(_JSON_OBJECT, column)


def _refuse_false_pairs(grid: Grid, columns: list[Column]) -> None:
    """Rows of one odd length always parse as statements."""
    if len(grid) < FEWEST_ROWS or grid.cells.lengths.min() < len(columns):
        return
    roles, values = columns[3:5]
    more = ",ignore" * (len(columns) - 4)
    if all_match(WHOLE, roles) and len(roles.distinct) > 1 and is_constant(values, len(grid)):
        finding, option = "has numbers that may be times", f"head,relation,tail,time{more}"
    elif _cannot_be_roles(roles):
        finding, option = "has dates or fractions", f"head,relation,tail,time{more}"
    elif not all_match(WHOLE, roles) and _overlap(roles, columns[0]):
        finding, option = "has entities", "head,head_type,relation,tail,tail_type"
    elif determining(roles, [grid.codes(place) for place in (1, 0, 2)]):
        finding, option = "describes the head or tail", "head,relation,tail,head_type,tail_type"
    else:
        return
    raise KgzooError(
        f"{grid.source}: the fourth column {finding}, where roles are expected; give each "
        f"column's meaning, as in --columns {option}; {_OR_INSIST}"
    )
