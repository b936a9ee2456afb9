"""The Wasserstein regularizer."""

from collections.abc import Mapping

import torch
from torch import Tensor

from kgzoo import Dataset, Encoder
from kgzoo_domains import WassersteinOptions
from kgzoo_domains.clouds import TwoClouds
from kgzoo_domains.sinkhorn import TransportPlan, mean_squared_distance


class Wasserstein(TwoClouds):
    """`Σ P[i, j]·‖a_i − b_j‖²`, with the plan P fixed during an epoch.

    That has the gradient of a pull on each entity towards its barycentre under P, so only the
    barycentres are kept. A batch estimates it from its own entities.
    """

    def __init__(self, options: WassersteinOptions, entities: Encoder, dataset: Dataset) -> None:
        super().__init__(options, entities, dataset)
        self._start: Tensor | None = None
        self._figures: dict[str, float] = {}
        self._pulls: list[tuple[Tensor, Tensor, Tensor]] = []
        self._offset = 0.0

    def penalty(self, ids: Tensor) -> Tensor:
        if not self._pulls:
            self._refresh(ids.device)
        total = self._pulls[0][1].new_full((), self._offset)
        ids, sides = self.in_batch(ids)
        vectors = self.entities(ids)
        for is_own, (members, targets, mass) in zip(sides, self._pulls, strict=True):
            places = torch.searchsorted(members, ids).clamp(max=len(members) - 1)
            squares = (vectors - targets.index_select(0, places)).square().sum(1)
            pulled = squares @ (mass[places] * is_own)
            total = total + pulled * len(members) / is_own.sum().clamp(min=1)
        return self.options.wd_weight * total

    def end_epoch(self) -> Mapping[str, float]:
        self._pulls = []
        return self._figures

    @torch.no_grad()
    def _refresh(self, device: torch.device) -> None:
        x, y = self.clouds(device)
        epsilon = self.options.epsilon * (mean_squared_distance(x, y) or 1)
        plan = TransportPlan.between(
            x, y, epsilon, tolerance=self.options.marginal_error, start=self._start
        )
        sent, received, mass, cost = plan.barycentres()
        masses = x.new_full((len(x),), 1 / len(x)), mass
        self._pulls = list(zip(self.members(x.device), (sent, received), masses, strict=True))
        # With this constant, the pulls add up to the transport cost.
        pulled = (x - sent).square().sum(1).mean() + (y - received).square().sum(1) @ mass
        self._offset, self._start = cost - float(pulled), plan.potential
        self._figures = {"wd": cost, "marginal_error": plan.marginal_error}
