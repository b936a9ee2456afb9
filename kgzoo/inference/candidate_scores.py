"""Every candidate's score for some questions, with the candidates that are known to answer."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from kgzoo.evaluation.scoring import CandidateScorer
from kgzoo.model.known import KnownFacts
from kgzoo.model.model import Model
from kgzoo.model.queries import Queries


class CandidateScores(NamedTuple):
    rows: slice
    ids: Tensor  # [C]
    scores: Tensor  # [B, C]
    known: Tensor  # [B, C]


def candidate_scores(
    model: Model, queries: Queries, known: KnownFacts
) -> Iterator[CandidateScores]:
    """The queries in chunks. They must have one number of qualifiers."""
    scorer = CandidateScorer(model, queries)
    asked, answers = known.answers(queries)
    if queries.pool is not None:
        answers = scorer.columns[answers]
        asked, answers = asked[answers >= 0], answers[answers >= 0]
    for rows, part in scorer.chunks(queries):
        first, scores = rows.start, scorer.scores(part)
        mine = slice(*torch.searchsorted(asked, asked.new_tensor([first, rows.stop])).tolist())
        is_known = torch.zeros_like(scores, dtype=torch.bool)
        is_known[asked[mine] - first, answers[mine]] = True
        yield CandidateScores(rows, scorer.ids, scores, is_known)
