"""Fits a reranker for links between domains without seeing one, by cutting each domain in two."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor
from tqdm import trange

from kgzoo import CandidateScorer, Dataset, Domains, FactTable, Fitter, Model, Queries, open_slot

log = logging.getLogger("kgzoo.reranking")

_INTER, _FIRST, _BOTH = 0, 1, 3  # as `Domains` numbers them
_FEWEST_FACTS = 200
# What one cut teaches depends much on the sides that its hubs fall on.
_CUTS, _FACTS_PER_CUT = 12, 300


class GraphCutFitter(Fitter):
    """The halves stand for two domains, and like those are joined by the shared entities alone."""

    def hold_out(
        self, dataset: Dataset, valid: FactTable | None
    ) -> tuple[Dataset, FactTable] | None:
        if not (dataset.domains and len(dataset.domains.only(_BOTH))):
            return None
        if len(train := dataset.splits["train"]) < _FEWEST_FACTS:
            log.info(f"No reranker is fitted: that needs {_FEWEST_FACTS} training facts.")
            return None
        log.info("Fitting the reranker, which uses the shared entities.")
        return dataset, train

    def study(self, model: Model, progress: bool) -> None:
        pass

    def fit(self, model: Model, unseen: FactTable, progress: bool) -> None:
        assert model.reranking
        cuts = trange(_CUTS, desc="Fitting", leave=False, disable=None if progress else True)
        model.reranking.ready.fit(each for _ in cuts for each in _across_a_cut(model))


def _across_a_cut(model: Model) -> Iterator[tuple[Queries, Tensor]]:
    """An answer competes with the wrong answers in its half of its domain."""
    dataset = model.task.dataset
    assert dataset.domains and model.reranking
    train, domain = dataset.splits["train"], dataset.domains.membership
    half = torch.randint_like(domain, _FIRST, _BOTH).where(domain != _BOTH, _BOTH)
    halves = Domains(half)
    seen = train[halves.of_facts(train) != _INTER]
    cut = model.on_data(replace(dataset, splits={"train": seen}, domains=halves))
    vectors = cut.scorer.entities(torch.arange(len(half), device=model.device))
    model.reranking.reranker.read(cut.train, vectors.flatten(1))
    across = (halves.of_facts(train.main_triples()) == _INTER).nonzero()[:, 0]
    across = across[torch.randperm(len(across), device=across.device)[:_FACTS_PER_CUT]]
    asked, groups = train[across].to(model.device), (4 * domain + half).to(model.device)
    for width, rows in asked.by_width():
        for slot in "head", "tail":
            scorer = CandidateScorer(cut, queries := open_slot(asked, rows, slot, width))
            for _, part in scorer.chunks(queries):
                # Only a scorer that reads the graph can be made to forget the facts that are cut.
                scores = scorer.scores(part) * cut.scorer.reads_graph
                is_out = model.reranking.known(part).scatter_(1, part.answers, False)
                is_out |= groups != groups[part.answers]
                yield part, scores.masked_fill_(is_out, -torch.inf)
