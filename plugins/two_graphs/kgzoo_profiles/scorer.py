"""The default scorer for two domains."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from kgzoo import (
    Blueprint,
    ComputedTable,
    Facts,
    FactTable,
    GraphScorer,
    Table,
    Vector,
    inner_products,
)
from kgzoo_profiles import ProfileOptions
from kgzoo_profiles.encoder import ProfileNetwork
from kgzoo_profiles.local import LocalEvidence

# Adam moves all weights at one pace; this slows the relations against the encoder.
_RELATION_PACE = 0.3
# One training query in so many learns the local evidence. The rest stand for links between domains.
_LOCAL_EVERY = 3


class Profile(GraphScorer):
    """`⟨H_h ∘ w_r, T_t⟩ + ⟨a_r, H_h⟩ + ⟨b_r, T_t⟩ + c_r`, plus local evidence within a domain.

    H and T are two linear views of the vectors that one encoder computes for both domains.
    """

    reads_qualifiers = False
    is_bilinear = True
    axes: ClassVar = {
        "encoder.by_count": {0: "relations"},
        "encoder.by_share": {0: "relations"},
        "encoder.filters.*": {0: "relations"},
        "local.other_links.weights": {0: "relations", 1: "relations"},
    }
    entities: ComputedTable

    def __init__(self, options: ProfileOptions, blueprint: Blueprint) -> None:
        super().__init__()
        self.population = blueprint.sizes.entities
        relations, dim = blueprint.sizes.relations, blueprint.dim
        self.encoder = ProfileNetwork(2 * blueprint.base_relations, dim, options.hops)
        self.views = nn.Linear(dim, 2 * dim)
        self.entities, self.heads, self.tails = ComputedTable(), ComputedTable(), ComputedTable()
        weights = torch.zeros(relations, 4, dim)
        weights[:, 0].normal_(std=0.1)
        self.relations = Table(weights, rows="relations")
        self.local = LocalEvidence(blueprint)

    def read(self, facts: FactTable) -> None:
        self.entities.weight = vectors = self.encoder(facts.triples, self.population)
        self.heads.weight, self.tails.weight = (
            view.contiguous() for view in self.views(vectors).chunk(2, 1)
        )

    def score(self, facts: Facts) -> Tensor:
        if not self.training:
            return self.local(facts, self._portable(facts))
        # With the relation open, the true fact would be evidence among the other links.
        local_rows = len(facts.relation) // _LOCAL_EVERY * (facts.relation.shape[1] == 1)
        if not local_rows:
            return self._portable(facts)
        local, portable = _rows(facts, slice(local_rows)), _rows(facts, slice(local_rows, None))
        # The portable part must not learn to lean on evidence that it will lack between domains.
        with torch.no_grad():
            fixed = self._portable(local)
        return torch.cat([self.local(local, fixed), self._portable(portable)])

    def _portable(self, facts: Facts) -> Tensor:
        head, tail = Vector(self.heads(facts.head)), Vector(self.tails(facts.tail))
        w, a, b, c = map(Vector, (_RELATION_PACE * self.relations(facts.relation)).unbind(2))
        ones = self.heads.weight.new_ones(1, 1, 1)
        return inner_products((head * w * tail + a * head + b * tail + c, ones))[0]


def _rows(facts: Facts, rows: slice) -> Facts:
    return facts.map(lambda ids: ids[rows] if len(ids) > 1 else ids)
