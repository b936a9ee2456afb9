"""Statements with a `?`, as queries."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor

from kgzoo.data.fact_table import FactTable
from kgzoo.data.reader import MAX_QUALIFIERS
from kgzoo.data.rows import Rows
from kgzoo.data.vocabulary import Vocabulary
from kgzoo.errors import KgzooError
from kgzoo.model.queries import Queries, open_slot

OPEN = "?"

_SLOT_OF_PLACE = "head", "relation", "tail", "qualifier"


def group_questions(
    vocabulary: Vocabulary, statements: Rows, device: torch.device
) -> Iterator[tuple[Tensor, Queries]]:
    """Questions with one slot and one number of qualifiers, each group with its rows."""
    places = statements.places
    opened = statements.cells_where(OPEN.__eq__) & ((places < 3) | (places % 2 == 0))
    _check(statements, np.bincount(statements.owners[opened], minlength=len(statements)))
    # Any label can hold the open place: the one with id 0 can be found again after sorting.
    filled = statements.rewrite(lambda _: vocabulary.entities.names[0], opened & (places != 1))
    filled = filled.rewrite(lambda _: vocabulary.relations.names[0], opened & (places == 1))
    facts = vocabulary.encode(filled).to(device)

    kinds, widths = np.minimum(places[opened], 3), (statements.lengths - 3) // 2
    for kind, width in sorted(set(zip(kinds.tolist(), widths.tolist(), strict=True))):
        mine = ((kinds == kind) & (widths == width)).nonzero()[0]
        rows, position = torch.from_numpy(mine).to(device), None
        if (slot := _SLOT_OF_PLACE[kind]) == "qualifier":
            roles = statements.codes[opened.nonzero()[0][mine] - 1]
            ids = vocabulary.roles.ids_of_codes(statements.texts, roles).to(device)
            position = _first_with_role(facts, rows, width, ids)
        yield rows, open_slot(facts, rows, slot, width, position)


def by_label(vocabulary: Vocabulary, questions: Rows) -> Rows:
    """With the label in place of each name or prefixed IRI."""
    places = questions.places
    sorts = [(vocabulary.entities, places % 2 == 0), (vocabulary.relations, places == 1)]
    for labels, cells in [*sorts, (vocabulary.roles, (places > 1) & (places % 2 == 1))]:
        given = {questions.texts[code] for code in np.unique(questions.codes[cells]).tolist()}
        found = {text: labels.names[labels[text]] for text in given - {OPEN}}
        questions = questions.rewrite(partial(_replaced, found), cells)
    return questions


def _replaced(by: dict[str, str], text: str) -> str:
    return by.get(text, text)


def _first_with_role(facts: FactTable, rows: Tensor, width: int, roles: Tensor) -> Tensor:
    return (facts.padded_qualifiers(rows, width)[..., 0] < roles[:, None]).sum(1)


def _check(statements: Rows, marks: np.ndarray) -> None:
    if (marks != 1).any():
        row = int((marks != 1).argmax())
        place = f"question {row + 1}, {statements.row(row)}: " * (len(statements) > 1)
        raise KgzooError(
            f"{place}put {OPEN!r} in exactly one slot (head, relation, tail or a value), "
            f"not {marks[row]}"
        )
    if (qualifiers := (statements.lengths.max() - 3) // 2) > MAX_QUALIFIERS:
        raise KgzooError(f"{qualifiers} qualifiers; the limit is {MAX_QUALIFIERS}")
