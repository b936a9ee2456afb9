"""Gives a new model its first weights, by label."""

import logging
from collections.abc import Mapping

import pandas as pd
import torch
from torch import Tensor

from kgzoo.data.vocabulary import Labels, Vocabulary
from kgzoo.errors import KgzooError
from kgzoo.model.axes import Axis, label_axes
from kgzoo.model.model import Model
from kgzoo.registry.settings import Settings

log = logging.getLogger(__name__)


@torch.no_grad()
def carry_over(
    weights: Mapping[str, Tensor],
    old: Vocabulary,
    new: Vocabulary,
    settings: Settings,
    model: Model,
) -> None:
    """Copies `weights`. Labels that only the `new` vocabulary has keep the model's own."""
    places = {sort: vars(new)[sort].find_all(names) for sort, names in old.names().items()}
    entities, relations = (int((places[sort] >= 0).sum()) for sort in ("entities", "relations"))
    if not entities and not relations:
        raise KgzooError("the run to start from shares no entity or relation with this data")
    own = model.scorer.state_dict()
    axes = {} if old.names() == new.names() else label_axes(settings)
    for name in sorted(own.keys() | weights.keys()):
        if name not in own or name not in weights:
            raise _mismatch(name)
        if not copy_by_label(weights[name], own[name], axes.get(name, {}), places):
            raise _mismatch(name)
    log.info(f"{entities:,} entities and {relations:,} relations start from the earlier weights.")
    model.refresh()


def copy_by_label(
    source: Tensor, target: Tensor, axes: Mapping[int, Axis], places: Mapping[str, Tensor]
) -> bool:
    """Whether the shapes allowed it. `places` has each old id's new one, or -1, for each sort."""
    if source.dim() != target.dim():
        return False
    picks = []
    for axis, (before, now) in enumerate(zip(source.shape, target.shape, strict=True)):
        pick = torch.arange(now)
        if axis in axes:
            ids, blocks = places[axes[axis].sort], axes[axis].blocks
            if before != blocks * len(ids):
                return False
            kept = (ids >= 0).repeat(blocks).nonzero()[:, 0]
            source = source.index_select(axis, kept)
            pick = (ids + torch.arange(blocks)[:, None] * (now // blocks)).flatten()[kept]
        elif before != now:
            return False
        picks.append(pick.view(-1, *[1] * (target.dim() - axis - 1)).to(target.device))
    target[tuple(picks)] = source.to(target)
    return True


@torch.no_grad()
def set_entities(labels: Labels, vectors: pd.DataFrame, are_points: bool, model: Model) -> None:
    """Entities that `vectors` has no row for keep the model's own."""
    table = model.scorer.entities
    if table.weight is None or not table.weight.requires_grad:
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
    table.weight[ids[ids >= 0]] = rows.view(-1, *table.weight.shape[1:]).to(table.weight)
    log.info(f"{len(rows):,} of {len(labels):,} entities start from the given vectors.")
    model.refresh()


def _mismatch(name: str) -> KgzooError:
    return KgzooError(
        f"the earlier run has other weights ({name}); use its --scorer, --dim and --reciprocal"
    )
