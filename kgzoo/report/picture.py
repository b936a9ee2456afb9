"""The entities on a plane."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from kgzoo.data.dataset import Dataset
from kgzoo.data.metadata import with_name
from kgzoo.evaluation.scoring import require_finite
from kgzoo.inference.vectors import entity_rows
from kgzoo.model.manifolds import geoopt
from kgzoo.model.model import Model
from kgzoo.report.neighbours import nearest_neighbours

MOST_DRAWN = 100_000


def entity_picture(model: Model, dataset: Dataset) -> dict[str, Any]:
    """Places within the unit square, for the entities with the most training facts."""
    mentions = dataset.splits["train"].entity_mentions()[1]
    degrees, ids = mentions.bincount(minlength=model.sizes.entities).sort(
        descending=True, stable=True
    )
    degrees, ids = degrees[:MOST_DRAWN], ids[:MOST_DRAWN]
    rows = require_finite(entity_rows(model, ids.to(model.device), tangent=False)).cpu()
    manifold, plane = model.scorer.entities.manifold, _principal_plane(rows)
    views = {"plane": plane / plane.abs().max().clamp(min=1e-12)}
    if isinstance(manifold, geoopt.PoincareBall):
        # A projection pulls every point towards the centre. So only its angle is used here.
        radii = rows.norm(dim=1, keepdim=True) * math.sqrt(manifold.c.item())
        views = {"disk": radii * normalize(plane), **views}
    names, known_as = dataset.vocabulary.entities.names, dataset.vocabulary.entities.metadata.names
    neighbours, distances = (each.cpu() for each in nearest_neighbours(model, ids.to(model.device)))
    # A neighbour need not be drawn. Then its label follows those that are.
    named = torch.cat([ids, neighbours[~torch.isin(neighbours, ids)].unique()])
    place_of = torch.zeros(len(names), dtype=torch.long).index_put_(
        (named,), torch.arange(len(named))
    )
    return {
        "views": {name: places.round(decimals=5).T.tolist() for name, places in views.items()},
        "labels": [
            with_name(x, known_as.get(x, x)) for x in map(names.__getitem__, named.tolist())
        ],
        "neighbours": place_of[neighbours].tolist(),
        "distances": distances.round(decimals=3).tolist(),
        "degrees": degrees.tolist(),
        "domains": dataset.domains.membership[ids].tolist() if dataset.domains else None,
    }


def _principal_plane(rows: Tensor) -> Tensor:
    centred = torch.nn.functional.pad(rows - rows.mean(0), (0, 1))  # one number has no plane
    axes: Tensor = torch.linalg.eigh(centred.T @ centred).eigenvectors
    return centred @ axes[:, [-1, -2]]
