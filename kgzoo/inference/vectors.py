"""Entities and relations as vectors, and the distances between them."""

import pandas as pd
import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity

from kgzoo.data.vocabulary import Labels
from kgzoo.evaluation.scoring import require_finite
from kgzoo.model.encoder import Encoder
from kgzoo.model.model import Model
from kgzoo.model.table import Table

_ROWS_AT_ONCE = 2**13


@torch.no_grad()
def entity_rows(model: Model, ids: Tensor, tangent: bool) -> Tensor:
    """In float64, since float32 cannot tell points near a ball's boundary apart."""
    table = model.scorer.entities
    return _placed(table, table(ids), tangent)


def entity_vectors(model: Model, labels: Labels, tangent: bool) -> pd.DataFrame:
    ids = torch.arange(len(labels), device=model.device)
    rows = torch.empty(
        len(ids), entity_rows(model, ids[:1], tangent).shape[1], dtype=torch.float32, device="cpu"
    )
    for part, result in zip(ids.split(_ROWS_AT_ONCE), rows.split(_ROWS_AT_ONCE), strict=True):
        result.copy_(entity_rows(model, part, tangent))
    return _frame(labels, {"d": rows})


@torch.no_grad()
def relation_vectors(model: Model, labels: Labels, tangent: bool) -> pd.DataFrame:
    """The rows of every table that has one for each relation, side by side."""
    parts: dict[str, Tensor] = {}
    for name, table in model.scorer.named_modules():
        if isinstance(table, Table) and model.axes.get(f"{name}.weight", {}).get(0) == "relations":
            blocks = _placed(table, table.weight, tangent).float().split(len(labels))
            parts |= dict(zip([f"{name}_", f"reciprocal_{name}_"], blocks, strict=False))
    return _frame(labels, parts)


@torch.no_grad()
def nearest_entities(
    model: Model, labels: Labels, label: str, top: int, among: str
) -> pd.DataFrame:
    own, ids = labels[label], torch.arange(len(labels), device=model.device)
    ((_, allowed),) = model.task.pools_among(among, ids.new_tensor([[own]]))
    ids = ids if allowed is None else allowed
    ids = ids[ids != own]
    centre = entity_rows(model, ids.new_tensor([own]), tangent=False)
    distances = centre.new_empty(len(ids))
    for part, result in zip(ids.split(_ROWS_AT_ONCE), distances.split(_ROWS_AT_ONCE), strict=True):
        result.copy_(distances_between(model, centre, entity_rows(model, part, tangent=False)))
    distances, order = require_finite(distances).sort(stable=True)
    nearest = [labels.names[index] for index in ids[order[:top]].tolist()]
    return pd.DataFrame({"label": nearest, "distance": distances[:top].cpu().numpy()})


def distances_between(model: Model, centre: Tensor, others: Tensor) -> Tensor:
    """In the scorer's own geometry, between rows that broadcast."""
    if (manifold := model.scorer.entities.manifold) is not None:
        distances: Tensor = manifold.dist(centre, others)
        return distances
    # An inner product cares for a vector's direction; its length mostly follows its degree.
    if model.scorer.is_bilinear:
        return 1 - cosine_similarity(centre, others, dim=-1)
    lengths: Tensor = torch.linalg.vector_norm(centre - others, dim=-1)
    return lengths


def _placed(table: Encoder, rows: Tensor, tangent: bool) -> Tensor:
    rows = rows.double().reshape(len(rows), rows.shape[1:].numel())
    return rows if tangent or table.manifold is None else table.manifold.expmap0(rows)


def _frame(labels: Labels, parts: dict[str, Tensor]) -> pd.DataFrame:
    names = [f"{name}{index}" for name, rows in parts.items() for index in range(rows.shape[1])]
    numbers = torch.cat(list(parts.values()), 1).cpu().numpy() if parts else None
    return pd.DataFrame(numbers, pd.Index(labels.names, name="label"), names, copy=False)
