"""Many entities' nearest neighbours at once, as `kgzoo neighbours` gives them for one."""

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from kgzoo.inference.vectors import distances_between, entity_rows
from kgzoo.model.manifolds import geoopt
from kgzoo.model.model import Model

LISTED = 5
# The work grows with the square of the entities. It is far dearer without a matrix product.
_MOST_PAIRS, _MOST_PAIRS_ON_OTHER_MANIFOLDS = 2**32, 2**25
_CENTRES_AT_ONCE, _OTHERS_AT_ONCE = 2**7, 2**13


@torch.no_grad()
def nearest_neighbours(model: Model, ids: Tensor) -> tuple[Tensor, Tensor]:
    """Ids and distances, `[n, LISTED]`, for as many of the first `ids` as can be afforded."""
    entities, manifold = model.sizes.entities, model.scorer.entities.manifold
    is_known = manifold is None or isinstance(manifold, geoopt.PoincareBall)
    ids = ids[: max(1, (_MOST_PAIRS if is_known else _MOST_PAIRS_ON_OTHER_MANIFOLDS) // entities)]
    centres = entity_rows(model, ids, tangent=False)
    # Twice as many are found as are listed, since the exact distances may order them otherwise.
    keys, found = centres[:, :0], ids.new_empty(len(ids), 0)
    for others in torch.arange(entities, device=ids.device).split(_OTHERS_AT_ONCE):
        rows = entity_rows(model, others, tangent=False)
        if is_known:
            left, right = _factors(model, centres, rows)
            tiles = (part @ right.T for part in left.split(_CENTRES_AT_ONCE))
        else:
            tiles = (distances_between(model, centre, rows)[None] for centre in centres)
        best = [tile.topk(min(2 * LISTED, len(others)), largest=False) for tile in tiles]
        keys = torch.cat([keys, torch.cat([each.values for each in best])], 1)
        found = torch.cat([found, others[torch.cat([each.indices for each in best])]], 1)
        keys, places = keys.topk(min(2 * LISTED, keys.shape[1]), largest=False)
        found = found.gather(1, places)

    found = found.sort().values
    parts = zip(centres.split(_CENTRES_AT_ONCE), found.split(_CENTRES_AT_ONCE), strict=True)
    distances = torch.cat([_exact(model, *part) for part in parts])
    distances, order = distances.masked_fill_(found == ids[:, None], torch.inf).sort(stable=True)
    listed = min(LISTED, entities - 1)
    return found.gather(1, order[:, :listed]), distances[:, :listed]


def _factors(model: Model, centres: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """`left @ right.T` orders the rows by their distance from each centre."""
    manifold = model.scorer.entities.manifold
    if manifold is None and model.scorer.is_bilinear:
        return -centres.float(), normalize(rows).float()
    # ‖x − y‖², which on the ball is divided by 1 − c‖y‖².
    squares = rows.square().sum(1, keepdim=True)
    left = pad(torch.cat([centres, centres.square().sum(1, keepdim=True)], 1), (0, 1), value=1)
    right = torch.cat([-2 * rows, torch.ones_like(squares), squares], 1)
    return left, right if manifold is None else right / (1 - manifold.c * squares)


def _exact(model: Model, centres: Tensor, found: Tensor) -> Tensor:
    rows = entity_rows(model, found.flatten(), tangent=False)
    return distances_between(model, centres[:, None], rows.view(*found.shape, -1))
