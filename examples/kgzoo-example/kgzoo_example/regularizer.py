import torch

from kgzoo import DomainRegularizer, KgzooError


class Centroid(DomainRegularizer):
    """The squared distance between the means of a batch's entities in either domain."""

    def __init__(self, options, entities, dataset):
        super().__init__(options, entities, dataset)
        if dataset.domains is None:
            raise KgzooError("centroid compares two domains; give --domain1 and --domain2")

    def penalty(self, ids):
        sides = self.dataset.domains.membership.to(ids.device)[ids]
        masks = torch.stack([sides == 1, sides == 2]).float()
        first, second = masks / masks.sum(1, keepdim=True).clamp(min=1) @ self.entities(ids)
        return self.options.centroid_weight * (first - second).square().sum() * masks.any(1).all()
