"""Answers by label: the best candidates for a question, and the scores of given facts."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
import torch
from torch import Tensor

from kgzoo.data.dataset import Dataset
from kgzoo.data.domains import BOTH, FIRST, SECOND
from kgzoo.data.fact_table import FactTable
from kgzoo.data.reader import MAX_QUALIFIERS, entity_places
from kgzoo.data.vocabulary import Vocabulary
from kgzoo.errors import KgzooError
from kgzoo.model.model import Model
from kgzoo.model.queries import Queries, open_slot
from kgzoo.ranking.filters import known_answers
from kgzoo.ranking.scoring import CandidateScorer, require_finite, score_each

OPEN = "?"


@torch.inference_mode()
def predict(
    model: Model,
    dataset: Dataset,
    statement: Sequence[str],
    top: int,
    include_known: bool,
    among: str,
) -> pd.DataFrame:
    query = _question(dataset.vocabulary, statement, model.device)
    if among != "all":
        query = replace(query, pool=_pool(model, dataset.vocabulary, statement, among))
    scorer = CandidateScorer(model, query)
    scores = require_finite(torch.cat(list(scorer.tiles(query, scorer.ids)), 1)[0])
    answers = known_answers(query, dataset.facts("train", "valid").to(model.device), "fact")[1]
    known = torch.isin(scorer.ids, answers)
    order = scores.argsort(descending=True, stable=True)
    best = (order if include_known else order[~known[order]])[:top]
    labels = (
        dataset.vocabulary.relations if query.slot == "relation" else dataset.vocabulary.entities
    )
    return pd.DataFrame(
        {
            "label": [labels.names[index] for index in scorer.ids[best].tolist()],
            "score": scores[best].cpu().numpy(),
            "known": known[best].cpu().numpy(),
        }
    )


def score_facts(model: Model, vocabulary: Vocabulary, facts: FactTable) -> pd.DataFrame:
    on_device = facts.to(model.device)
    score, head_score = (
        score_each(model, on_device, slot).cpu().numpy() for slot in ("tail", "head")
    )
    labelled = [
        (*fact[:3], list(zip(fact[3::2], fact[4::2], strict=True)))
        for fact in vocabulary.decode(facts)
    ]
    table = pd.DataFrame(labelled, columns=["head", "relation", "tail", "qualifiers"])
    return table.assign(score=score, head_score=head_score)


def _pool(model: Model, vocabulary: Vocabulary, statement: Sequence[str], among: str) -> Tensor:
    domains = model.require_domains(f"--among {among}")
    if statement[1] == OPEN:
        raise KgzooError("--among chooses among entities, but the relation is asked for")
    if among != "other":
        return domains.members(FIRST if among == "domain1" else SECOND)
    given = [statement[place] for place in entity_places(statement) if statement[place] != OPEN]
    sides = {int(domains.membership[vocabulary.entities[label]]) for label in given} - {BOTH}
    if len(sides) != 1:
        raise KgzooError(
            f"{' and '.join(map(repr, given))} cannot tell which domain is the other, being in "
            "both; use --among domain1 or domain2"
        )
    return domains.only(BOTH ^ sides.pop())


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
