"""kgzoo's evaluator on PyKEEN's models, and its results under PyKEEN's names."""

from typing import Any

import torch
from pykeen.metrics.ranking import HitsAtK, rank_based_metric_resolver
from pykeen.models import Model
from torch import Tensor

import kgzoo
from kgzoo import Evaluation, Facts, KgzooError
from kgzoo_pykeen.data import from_pykeen

_SIDES = {"head": ["head"], "tail": ["tail"], "both": ["head", "tail"]}
# A PyKEEN model makes a vector for each score; this many numbers is usual.
_ASSUMED_DIM = 256


def evaluate(model: Model, dataset: Any, **options: Any) -> Evaluation:
    """Ranks a split of the PyKEEN `dataset` that `model` was trained on.

    `options` are those of `Run.evaluate`. The slots are head and tail, unless they say otherwise.
    """
    facts = from_pykeen(dataset)
    sizes = facts.vocabulary.sizes
    if (sizes.entities, sizes.relations) != (model.num_entities, model.num_real_relations):
        raise KgzooError(f"the model has other entities or relations than {facts.name}")

    class PykeenModel(kgzoo.Scorer):
        """A trained PyKEEN model."""

        def __init__(self, *_: Any) -> None:
            super().__init__()
            self.entities = kgzoo.Table(torch.empty(0)).requires_grad_(False)

        def score(self, facts: Facts) -> Tensor:
            return _score(model, facts)

    run = kgzoo.untrained(
        facts, scorer=PykeenModel, reciprocal=False, dim=_ASSUMED_DIM, device=str(model.device)
    )
    return run.evaluate(**{"slots": ("head", "tail"), **options})


def pykeen_metrics(result: Evaluation) -> dict[str, float]:
    """As `MetricResults.to_flat_dict()`, for realistic ranks and metrics that need only those."""
    metrics = [HitsAtK(k) for k in (1, 3, 5, 10)] + [
        each()
        for each in rank_based_metric_resolver
        if not each.needs_candidates and not issubclass(each, HitsAtK)
    ]
    figures: dict[str, float] = {}
    for side, slots in _SIDES.items():
        if set(slots) <= set(result.protocol["slots"]):
            ranks = result.ranks["rank"][result.ranks["slot"].isin(slots)].to_numpy()
            figures |= {f"{side}.realistic.{each.key}": float(each(ranks)) for each in metrics}
    return figures


def _score(model: Model, facts: Facts) -> Tensor:
    """Through `predict`, which asks for heads by the inverse relation if the model has those."""
    columns = {"head": facts.head, "relation": facts.relation, "tail": facts.tail}
    target: Any = max(columns, key=lambda slot: columns[slot].shape[1])
    ids = columns.pop(target)[0]
    if target == "relation" and model.use_inverse_triples:
        ids = model.relation_inverter.map(ids[:, None], index=0)[:, 0]
    fixed = torch.cat(torch.broadcast_tensors(*columns.values()), 1)
    scores: Tensor = model.predict(fixed, target, full_batch=False, ids=ids)
    return scores
