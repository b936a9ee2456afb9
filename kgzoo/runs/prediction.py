"""Answers by label: the best candidates for a question, and the scores of given facts."""

from collections.abc import Sequence

import pandas as pd
import torch

from kgzoo.data.dataset import Dataset
from kgzoo.data.fact_table import FactTable
from kgzoo.data.reader import MAX_QUALIFIERS
from kgzoo.data.vocabulary import Vocabulary
from kgzoo.errors import KgzooError
from kgzoo.model.model import Model
from kgzoo.model.queries import Queries, open_slot
from kgzoo.ranking.filters import known_answers
from kgzoo.ranking.scoring import CandidateScorer, require_finite

OPEN = "?"

_NUMBERS_AT_ONCE = 2**22


@torch.inference_mode()
def predict(
    model: Model, dataset: Dataset, statement: Sequence[str], top: int, include_known: bool
) -> pd.DataFrame:
    if top < 1:
        raise KgzooError(f"--top must be at least 1, not {top}")
    query = _question(dataset.vocabulary, statement, model.device)
    ids = torch.arange(model.population(query.slot), device=model.device)
    scores = require_finite(torch.cat(list(CandidateScorer(model, query).tiles(query, ids)), 1)[0])
    known = torch.zeros_like(scores, dtype=torch.bool)
    known[known_answers(query, dataset.facts("train", "valid").to(model.device), "fact")[1]] = True
    order = scores.argsort(descending=True, stable=True)
    best = (order if include_known else order[~known[order]])[:top]
    labels = (
        dataset.vocabulary.relations if query.slot == "relation" else dataset.vocabulary.entities
    )
    return pd.DataFrame(
        {
            "label": [labels.names[index] for index in best.tolist()],
            "score": scores[best].cpu().numpy(),
            "known": known[best].cpu().numpy(),
        }
    )


@torch.no_grad()
def score_facts(model: Model, vocabulary: Vocabulary, facts: FactTable) -> pd.DataFrame:
    on_device = facts.to(model.device)
    scores = model.scorer.entities.weight.new_empty(2, len(facts))
    for width, same_width in on_device.by_width():
        for rows in same_width.split(max(1, _NUMBERS_AT_ONCE // (model.dim * (width + 2)))):
            for column, slot in zip(scores, ("tail", "head"), strict=True):
                queries = model.orient(open_slot(on_device, rows, slot, width))
                column[rows] = model.score(queries, queries.answers)[:, 0]
    require_finite(scores)
    labelled = [
        (*fact[:3], list(zip(fact[3::2], fact[4::2], strict=True)))
        for fact in vocabulary.decode(facts)
    ]
    score, head_score = scores.cpu().numpy()
    table = pd.DataFrame(labelled, columns=["head", "relation", "tail", "qualifiers"])
    return table.assign(score=score, head_score=head_score)


def _question(vocabulary: Vocabulary, statement: Sequence[str], device: torch.device) -> Queries:
    roles = range(3, len(statement), 2)
    opened = [
        index for index, label in enumerate(statement) if label == OPEN and index not in roles
    ]
    if len(opened) != 1:
        raise KgzooError(
            f"put {OPEN!r} in exactly one slot (head, relation, tail or a value), not {len(opened)}"
        )
    if len(roles) > MAX_QUALIFIERS:
        raise KgzooError(f"{len(roles)} qualifiers; the limit is {MAX_QUALIFIERS}")
    (index,) = opened
    slot = ("head", "relation", "tail")[index] if index < 3 else "qualifier"
    # Any label can hold the open place: the one with id 0 can be found again after sorting.
    filled = list(statement)
    filled[index] = (vocabulary.relations if slot == "relation" else vocabulary.entities).names[0]
    fact = vocabulary.encode([filled]).to(device)
    position = None
    if slot == "qualifier":
        position = fact.offsets.new_tensor(
            [fact.qualifiers.tolist().index([vocabulary.roles[filled[index - 1]], 0])]
        )
    return open_slot(fact, fact.offsets[:1], slot, len(roles), position)
