import torch

from kgzoo import Scorer, Table, Vector, inner_products


class Shift(Scorer):
    """`−sharpness · ‖(h + m) + r − t‖²`, where m pools each qualifier's value times its role."""

    def __init__(self, options, blueprint):
        super().__init__()
        sizes, dim = blueprint.sizes, blueprint.dim
        self.sharpness, self.aggregator = options.sharpness, blueprint.aggregator
        self.entities = Table(0.1 * torch.randn(sizes.entities, dim))
        self.relations = Table(0.1 * torch.randn(sizes.relations, self.aggregator.width))
        self.roles = Table(torch.ones(max(1, sizes.roles), dim))

    def score(self, facts):
        (head,) = self.aggregator(
            facts,
            lambda block: self.entities(block.value) * self.roles(block.role),
            self.entities(facts.head),
        )
        (tail,) = self.aggregator.combine([Vector(self.entities(facts.tail))], None)
        gap = head + Vector(self.relations(facts.relation)) - tail
        return -self.sharpness * inner_products((gap, gap))[0]
