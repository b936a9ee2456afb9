"""What both regularizers need: each domain's vectors, in whole or in a batch."""

from typing import Any

import torch
from torch import Tensor

from kgzoo import Dataset, Diverged, DomainRegularizer, Encoder, KgzooError, distinct_ids


class TwoClouds(DomainRegularizer):
    """A shared entity has one vector, which is in both clouds."""

    def __init__(self, options: Any, entities: Encoder, dataset: Dataset) -> None:
        super().__init__(options, entities, dataset)
        if dataset.domains is None:
            raise KgzooError(
                f"this regularizer compares two domains, but {dataset.name} is one graph; "
                "give --domain1 and --domain2, or a folder from `kgzoo data domains`"
            )
        self._domains = dataset.domains

    def members(self, device: torch.device) -> list[Tensor]:
        self._domains = self._domains.to(device)
        return [self._domains.members(domain) for domain in (1, 2)]

    def clouds(self, device: torch.device) -> list[Tensor]:
        clouds = [self.entities(ids).detach() for ids in self.members(device)]
        if not all(cloud.isfinite().all() for cloud in clouds):
            raise Diverged("the entities' vectors are not finite")
        return clouds

    def in_batch(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """The distinct ones of `ids`, and `[2, n]`: whether each is in the first or second domain.

        Masks, unlike selections, do not make the host wait for a GPU.
        """
        membership = self._domains.membership
        distinct, _ = distinct_ids(ids, len(membership))
        sides = membership[distinct]
        return distinct, torch.stack([sides & domain != 0 for domain in (1, 2)])
