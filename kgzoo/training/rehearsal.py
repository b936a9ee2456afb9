"""Fits a reranker. A scorer is too sure of the facts that it has learned, so a second one is
trained without some, and the reranker learns from how that one fares on them."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor
from tqdm import tqdm

from kgzoo.data.dataset import Dataset
from kgzoo.data.fact_table import RELATION, FactTable
from kgzoo.distributed.model import build_model, gathered
from kgzoo.evaluation.scoring import CandidateScorer
from kgzoo.model.model import Model
from kgzoo.model.queries import Queries, every_query, open_slot
from kgzoo.model.reranking import Reranking
from kgzoo.registry.settings import Settings
from kgzoo.training.schedule import plan_schedule
from kgzoo.training.trainer import Trainer

log = logging.getLogger(__name__)

# On fewer facts than this, a reranker would learn noise.
FEWEST_FACTS = 1000
_SPARED_SHARE, _MOST_SPARED = 1 / 8, 20_000
_STUDIED_PER_RELATION, _MOST_STUDIED = 1000, 80_000
# Of one fact's qualifiers, so that those limits bound the time and the memory too.
_MOST_ASKED = 4


def rehearse(
    settings: Settings, dataset: Dataset, trained: Model, epochs: int, progress: bool
) -> Model:
    """The `trained` model with a reranker, which has seen only the training facts."""
    facts, device, group = dataset.splits["train"], trained.device, trained.group
    if len(facts) < FEWEST_FACTS:
        log.info(f"No reranker is fitted: that needs {FEWEST_FACTS:,} training facts.")
        return trained
    spared = min(int(len(facts) * _SPARED_SHARE), _MOST_SPARED)
    log.info(f"Fitting the reranker, which takes a second training without {spared:,} facts.")
    unseen, seen = torch.randperm(len(facts), device="cpu").tensor_split([spared])
    rest = replace(dataset, splits={"train": facts[seen]})
    group.separate_random_streams()
    model = build_model(settings, rest, device, group)
    schedule = replace(plan_schedule(settings.train, len(seen)), epochs=epochs)
    Trainer(model, rest, settings, schedule).fit(progress)
    model = gathered(model, settings, rest)
    fitted = group.first(lambda: _fitted(settings, model, facts[unseen].to(device), progress))

    trained = gathered(trained, settings, dataset)
    reranker = settings.create("reranker", trained.blueprint)
    reranker.load_state_dict(fitted)
    trained.rerank_with(reranker)
    return trained


@torch.no_grad()
def _fitted(
    settings: Settings, model: Model, unseen: FactTable, progress: bool
) -> dict[str, Tensor]:
    reranking = studied(settings, model, progress)
    reranking.ready.fit(_scored(model, reranking, unseen, progress))
    return {name: weight.cpu() for name, weight in reranking.reranker.state_dict().items()}


@torch.no_grad()
def studied(settings: Settings, model: Model, progress: bool) -> Reranking:
    """A reranker that has studied the model's facts. It can explain, but is not yet fitted."""
    reranker = settings.create("reranker", model.blueprint).to(model.device)
    reranking = Reranking(reranker, model.train, model.scorer.entities)
    reranking.ready.study(_as_if_missing(model, reranking, progress))
    return reranking


def _as_if_missing(
    model: Model, reranking: Reranking, progress: bool
) -> Iterator[tuple[Queries, Tensor, Tensor]]:
    relations = model.train.triples[:, RELATION]
    chance = (_STUDIED_PER_RELATION / relations.bincount()[relations]).clamp(max=1)
    chance *= (_MOST_STUDIED / chance.sum()).clamp(max=1)
    sample = (torch.rand_like(chance) < chance).nonzero()[:, 0]
    for rows, queries, _ in _chunks(model, model.train[sample], "Studying", progress):
        yield queries, reranking.known(queries).scatter_(1, queries.answers, False), sample[rows]


def _scored(
    model: Model, reranking: Reranking, facts: FactTable, progress: bool
) -> Iterator[tuple[Queries, Tensor]]:
    for _, queries, scorer in _chunks(model, facts, "Rehearsing", progress):
        yield queries, scorer.scores(queries).masked_fill_(reranking.known(queries), -torch.inf)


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
    if slot != "qualifier" or width <= _MOST_ASKED:
        return every_query(facts, rows, slot, width)
    position = torch.rand(len(rows), width, device=rows.device).topk(_MOST_ASKED).indices
    rows = rows.repeat_interleave(_MOST_ASKED)
    return rows, open_slot(facts, rows, slot, width, position.flatten())
