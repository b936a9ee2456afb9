"""Entities of two domains that may be the same, by a transport plan between their vectors."""

import pandas as pd
import torch

from kgzoo import Domains, Model, require_finite
from kgzoo_domains.sides import FIRST, SECOND
from kgzoo_domains.sinkhorn import TransportPlan, mean_squared_distance


@torch.no_grad()
def likeliest_matches(
    model: Model, domains: Domains, labels: list[str], top: int, epsilon: float
) -> pd.DataFrame:
    firsts, seconds = domains.only(FIRST), domains.only(SECOND)
    x, y = (require_finite(model.scorer.entities(ids)).flatten(1) for ids in (firsts, seconds))
    plan = TransportPlan.between(x, y, epsilon * (mean_squared_distance(x, y) or 1))
    shares, partners = plan.partners()
    # In a larger second domain, even a perfect partner has room for only part of an entity's mass.
    shares = (shares * max(1, len(y) / len(x))).clamp(max=1)
    table = pd.DataFrame(
        {
            "domain1": [labels[index] for index in firsts.tolist()],
            "domain2": [labels[index] for index in seconds[partners].tolist()],
            "share": shares.cpu().numpy(),
            "distance": (x - y[partners]).norm(dim=1).cpu().numpy(),
        }
    )
    table = table.sort_values(["share", "distance"], ascending=[False, True], ignore_index=True)
    return table.head(top)
