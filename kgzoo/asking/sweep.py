"""Every candidate's score for some questions, with the candidates that are known to answer."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from kgzoo.data.fact_table import HEAD, TAIL, FactTable
from kgzoo.model.model import Model
from kgzoo.model.queries import Queries
from kgzoo.ranking.filters import known_answers
from kgzoo.ranking.scoring import CandidateScorer, require_finite


class Sweep(NamedTuple):
    rows: slice
    ids: Tensor  # [C]
    scores: Tensor  # [B, C]
    known: Tensor  # [B, C]


def sweep(model: Model, queries: Queries, known: FactTable) -> Iterator[Sweep]:
    """The queries in chunks. They must have one number of qualifiers."""
    scorer = CandidateScorer(model, queries)
    asked, answers = known_answers(queries, _related(model, queries, known), "fact")
    columns = scorer.columns[answers]
    for first in range(0, len(queries), scorer.rows):
        rows = slice(first, first + scorer.rows)
        scores = require_finite(torch.cat(list(scorer.tiles(queries[rows], scorer.ids)), 1))
        mine = (asked >= rows.start) & (asked < rows.stop) & (columns >= 0)
        is_known = torch.zeros_like(scores, dtype=torch.bool)
        is_known[asked[mine] - first, columns[mine]] = True
        yield Sweep(rows, scorer.ids, scores, is_known)


def _related(model: Model, queries: Queries, known: FactTable) -> FactTable:
    """The facts that share a fixed end with a query. Finding those is far cheaper than a filter."""
    facts = queries.facts
    column, ends = (TAIL, facts.tail) if queries.slot == "head" else (HEAD, facts.head)
    wanted = ends.new_zeros(model.sizes.entities, dtype=torch.bool).index_fill_(0, ends[:, 0], True)
    known = known.to(model.device)
    return known[wanted.index_select(0, known.triples[:, column]).nonzero()[:, 0]]
