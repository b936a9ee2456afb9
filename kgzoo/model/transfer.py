"""Gives a new model its first weights, by label."""

import logging
from collections.abc import Mapping

import pandas as pd
import torch
from torch import Tensor

from kgzoo.data.vocabulary import Labels, Vocabulary
from kgzoo.errors import KgzooError
from kgzoo.model.model import Model
from kgzoo.model.table import Table

log = logging.getLogger(__name__)


class Transfer:
    """From one vocabulary to another. Labels that only the new one has keep their own values."""

    def __init__(self, old: Vocabulary, new: Vocabulary) -> None:
        self._places = {sort: vars(new)[sort].find_all(own) for sort, own in old.names().items()}
        self._is_same = old.names() == new.names()

    @torch.no_grad()
    def set_weights(self, weights: Mapping[str, Tensor], model: Model) -> None:
        shared = [int((self._places[sort] >= 0).sum()) for sort in ("entities", "relations")]
        if not any(shared):
            raise KgzooError("the earlier run shares no entity or relation with this data")
        own = model.scorer.state_dict()
        for name in sorted(own.keys() | weights.keys()):
            is_in_both = name in own and name in weights
            if not (is_in_both and self.copy(name, weights[name], own[name], model)):
                raise KgzooError(
                    f"the earlier run has other weights ({name}); "
                    "use its --scorer, --dim and --reciprocal. If that weight runs over labels, "
                    "the scorer must list it in its `axes`"
                )
        log.info("{:,} entities and {:,} relations start from the earlier run.".format(*shared))

    def copy(self, name: str, source: Tensor, target: Tensor, model: Model) -> bool:
        """Copies a tensor that is laid out as the weight `name` is, if the shapes allow it."""
        if source.dim() != target.dim():
            return False
        is_plain = self._is_same and not model.sharded
        picks, axes = [], {} if is_plain else model.axes.get(name, {})
        for number, (before, now) in enumerate(zip(source.shape, target.shape, strict=True)):
            pick = torch.arange(now)
            if sort := axes.get(number):
                ids = self._places[sort]
                ids = model.holder.places(ids) if name in model.sharded else ids
                # An axis runs through the relations twice if it has their reciprocals too.
                blocks = now // model.sizes.relations if sort == "relations" else 1
                if not len(ids):  # a scorer may keep a row for a sort that has no labels
                    source = source.narrow(number, 0, before := 0)
                if before != blocks * len(ids):
                    return False
                kept = (ids >= 0).repeat(blocks).nonzero()[:, 0]
                source = source.index_select(number, kept)
                pick = (ids + torch.arange(blocks)[:, None] * (now // blocks)).flatten()[kept]
            elif before != now:
                return False
            picks.append(pick.view(-1, *[1] * (target.dim() - number - 1)).to(target.device))
        target[tuple(picks)] = source.to(target)
        return True


@torch.no_grad()
def set_entities(labels: Labels, vectors: pd.DataFrame, are_points: bool, model: Model) -> None:
    """Entities that `vectors` has no row for keep the model's own."""
    table = model.scorer.entities
    if not isinstance(table, Table) or table.weight is None or not table.weight.requires_grad:
        raise KgzooError("this scorer computes its entities' vectors, so they cannot be given")
    if (width := table.weight[0].numel()) != vectors.shape[1]:
        raise KgzooError(f"the given vectors have {vectors.shape[1]} numbers, not --dim's {width}")
    ids = labels.find_all(vectors.index)
    rows = torch.tensor(vectors.to_numpy("float64"))[ids >= 0].to(model.device)
    if not len(rows):
        raise KgzooError(
            f"none of the vectors' labels, such as {vectors.index[0]!r}, is an entity of this "
            f"data, such as {labels.names[0]!r}"
        )
    if are_points and table.manifold is not None:
        if not table.manifold.check_point_on_manifold(rows):
            raise KgzooError(
                f"the given vectors, with norms up to {float(rows.norm(dim=1).max()):.3g}, are not "
                f"points of the {table.manifold.name}; pass --start-as tangents to map them onto it"
            )
        rows = table.manifold.logmap0(rows)
    own = (places := model.holder.places(ids[ids >= 0])) >= 0
    table.weight[places[own]] = rows[own].view(-1, *table.weight.shape[1:]).to(table.weight)
    log.info(f"{len(rows):,} of {len(labels):,} entities start from the given vectors.")
