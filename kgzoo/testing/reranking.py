"""The contract of rerankers."""

from collections.abc import Iterator

import torch
from torch import Tensor

from kgzoo.evaluation.scoring import CandidateScorer
from kgzoo.model.queries import Queries, open_slot
from kgzoo.model.reranking import Reranker
from kgzoo.testing.fixture import Fixture, require

_FACTS = 4


@torch.no_grad()
def probabilities(fixture: Fixture) -> None:
    for reranker, queries, scores in _cases(fixture):
        logs = reranker(queries, scores.clone())
        require(
            logs.shape == scores.shape and logs[scores.isfinite()].isfinite().all(),
            "return a finite number for every candidate that is not known",
        )
        total = logs.masked_fill(scores.isinf(), -torch.inf).logsumexp(1)
        require(total.abs().max() < 1e-3, "return log-probabilities; end with log_softmax(1)")


@torch.no_grad()
def independence(fixture: Fixture) -> None:
    for reranker, queries, scores in _cases(fixture):
        together = reranker(queries, scores.clone())
        masked = Queries(queries.slot, queries.fill(torch.zeros_like(queries.answers)))
        require(
            reranker(masked, scores.clone()).equal(together),
            "the result depends on the answer in the open slot, which is there only for `fit`",
        )
        for row in range(len(queries)):
            alone = reranker(queries[row : row + 1], scores[row : row + 1].clone())
            require(
                alone[0].allclose(together[row], atol=1e-3),
                "a query's result depends on the rest of its batch",
            )


def _cases(fixture: Fixture) -> Iterator[tuple[Reranker, Queries, Tensor]]:
    run = fixture.trained
    reranking, plain = run.model.reranking, run.model.without_reranker()
    assert reranking is not None
    facts = run.dataset.splits["valid"]
    for width, rows in facts.by_width():
        for slot in ("head", "tail", "qualifier")[: 3 if width else 2]:
            queries = open_slot(facts, rows[:_FACTS], slot, width, 0 * rows[:_FACTS])
            scores = CandidateScorer(plain, queries).scores(queries)
            yield reranking.ready, queries, scores.masked_fill(reranking.known(queries), -torch.inf)
