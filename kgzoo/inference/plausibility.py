"""A measure that compares facts with one another."""

from dataclasses import replace

import torch
from torch import Tensor

from kgzoo.data.fact_table import FactTable
from kgzoo.evaluation.scoring import CandidateScorer, score_each
from kgzoo.model.model import Model
from kgzoo.model.queries import every_query

_REFERENCE_ENTITIES = 384


@torch.inference_mode()
def plausibility(model: Model, facts: FactTable) -> Tensor:
    """By how many standard deviations a fact outscores itself with another head or tail.

    Raw scores cannot say this: training moves all of a question's scores together at no cost.
    The other entities are one fixed sample, so a fact's figure does not depend on the rest.
    """
    generator = torch.Generator().manual_seed(0)
    drawn = torch.randperm(model.sizes.entities, generator=generator, device="cpu")
    pool = drawn[:_REFERENCE_ENTITIES].sort().values.to(model.device)
    # A reranker takes every training fact for true, so it has no say here.
    facts, model = facts.to(model.device), model.without_reranker()
    head, tail = (_standard_scores(model, facts, slot, pool) for slot in ("head", "tail"))
    return (head + tail) / 2


def _standard_scores(model: Model, facts: FactTable, slot: str, pool: Tensor) -> Tensor:
    scores = score_each(model, facts, slot)
    for width, rows in facts.by_width():
        queries = replace(every_query(facts, rows, slot, width)[1], pool=pool)
        scorer = CandidateScorer(model, queries)
        for chunk, part in scorer.chunks(queries):
            others = scorer.scores(part)
            mean = others.mean(1)
            spread = (others - mean[:, None]).norm(dim=1) / len(pool) ** 0.5
            scores[rows[chunk]] = (scores[rows[chunk]] - mean) / spread.clamp(min=1e-6)
    return scores
