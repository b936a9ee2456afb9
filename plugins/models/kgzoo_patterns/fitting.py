"""Fits a reranker on facts that its scorer has not learned, since it is too sure of the others."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor
from tqdm import tqdm

from kgzoo import CandidateScorer, Dataset, FactTable, Fitter, Model, Queries, open_slot

log = logging.getLogger("kgzoo.reranking")

# On fewer facts than this, a reranker would learn noise.
FEWEST_FACTS, _FEWEST_VALIDATED = 1000, 400
_HELD_SHARE, _MOST_HELD = 1 / 8, 20_000
_STUDIED_PER_RELATION, _MOST_STUDIED = 1000, 80_000
# Of one fact's qualifiers, so that those limits bound the time and the memory too.
_MOST_ASKED = 4


class HeldOutFitter(Fitter):
    def hold_out(
        self, dataset: Dataset, valid: FactTable | None
    ) -> tuple[Dataset, FactTable] | None:
        """Without enough validation facts, a second scorer is trained without some of `train`."""
        train = dataset.splits["train"]
        if len(train) < FEWEST_FACTS:
            log.info(f"No reranker is fitted: that needs {FEWEST_FACTS:,} training facts.")
            return None
        if valid and len(valid) >= _FEWEST_VALIDATED:
            valid = valid.spread_sample(_MOST_HELD)
            log.info(f"Fitting the reranker, with {len(valid):,} validation facts.")
            return dataset, valid
        count = min(int(len(train) * _HELD_SHARE), _MOST_HELD)
        log.info(f"Fitting the reranker, which takes a second training without {count:,} facts.")
        unseen, seen = torch.randperm(len(train), device="cpu").tensor_split([count])
        return replace(dataset, splits={"train": train[seen]}), train[unseen]

    def study(self, model: Model, progress: bool) -> None:
        assert model.reranking
        model.reranking.ready.study(_as_if_missing(model, progress))

    def fit(self, model: Model, unseen: FactTable, progress: bool) -> None:
        assert model.reranking
        chunks = _chunks(model.without_reranker(), unseen, "Fitting", progress)
        known = model.reranking.known
        model.reranking.ready.fit(
            (x, scorer.scores(x).masked_fill_(known(x), -torch.inf)) for _, x, scorer in chunks
        )


def _as_if_missing(model: Model, progress: bool) -> Iterator[tuple[Queries, Tensor, Tensor]]:
    reranking, model = model.reranking, model.without_reranker()
    assert reranking
    relations = model.train.triples[:, 1]
    chance = (_STUDIED_PER_RELATION / relations.bincount()[relations]).clamp(max=1)
    chance *= (_MOST_STUDIED / chance.sum()).clamp(max=1)
    sample = (torch.rand_like(chance) < chance).nonzero()[:, 0]
    for rows, queries, _ in _chunks(model, model.train[sample], "Studying", progress):
        yield queries, reranking.known(queries).scatter_(1, queries.answers, False), sample[rows]


def _chunks(
    model: Model, facts: FactTable, title: str, progress: bool
) -> Iterator[tuple[Tensor, Queries, CandidateScorer]]:
    """Questions for an entity, with their facts' rows."""
    total = 2 * len(facts) + int(facts.widths.clamp(max=_MOST_ASKED).sum())
    hidden = None if progress else True
    with tqdm(total=total, desc=title, unit="query", leave=False, disable=hidden) as bar:
        for width, same_width in facts.by_width():
            for slot in ("head", "tail", "qualifier")[: 3 if width else 2]:
                rows, queries = _some_queries(facts, same_width, slot, width)
                scorer = CandidateScorer(model, queries)
                for chunk, part in scorer.chunks(queries):
                    yield rows[chunk], part, scorer
                    bar.update(len(part))


def _some_queries(facts: FactTable, rows: Tensor, slot: str, width: int) -> tuple[Tensor, Queries]:
    if slot != "qualifier":
        return rows, open_slot(facts, rows, slot, width)
    position = torch.arange(width, device=rows.device).expand(len(rows), -1)
    if width > _MOST_ASKED:
        position = torch.rand(len(rows), width, device=rows.device).topk(_MOST_ASKED).indices
    rows = rows.repeat_interleave(position.shape[1])
    return rows, open_slot(facts, rows, slot, width, position.flatten())
