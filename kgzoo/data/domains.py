"""Which of two graphs each entity is in."""

from dataclasses import dataclass

import torch
from torch import Tensor

from kgzoo.data.fact_table import FactTable

# Bits, so that a fact's domain is the AND of its entities' domains.
INTER, FIRST, SECOND, BOTH = 0, 1, 2, 3


@dataclass(frozen=True)
class Domains:
    membership: Tensor
    """For each entity: 1 or 2 if it is only in that domain, 3 if it is shared."""

    @classmethod
    def of_graphs(cls, first: FactTable, second: FactTable, entities: int) -> "Domains":
        """An entity of neither graph gets 0."""
        membership = first.triples.new_zeros(entities)
        for domain, facts in (FIRST, first), (SECOND, second):
            membership[facts.entity_mentions()[1]] |= domain
        return cls(membership)

    def to(self, device: torch.device) -> "Domains":
        return Domains(self.membership.to(device))

    def members(self, domain: int) -> Tensor:
        """The ascending ids of a domain's entities, the shared ones included."""
        return (self.membership & domain).nonzero()[:, 0]

    def only(self, domain: int) -> Tensor:
        """The ascending ids of a domain's unshared entities; for 3, those of the shared ones."""
        return (self.membership == domain).nonzero()[:, 0]

    def stats(self) -> dict[str, int]:
        counts = self.membership.bincount(minlength=BOTH + 1).tolist()
        return {
            "domain1_only": counts[FIRST],
            "shared": counts[BOTH],
            "domain2_only": counts[SECOND],
        }

    def __str__(self) -> str:
        first, shared, second = self.stats().values()
        return f"Entities: {first:,} in domain 1 only, {second:,} in 2 only, {shared:,} in both"

    def of_facts(self, facts: FactTable) -> Tensor:
        """The domains that hold all of each fact's entities: 0 for an inter-domain fact."""
        rows, entities = facts.entity_mentions()
        held = self.membership[entities]
        within = rows.new_full((len(facts),), BOTH)
        for domain in FIRST, SECOND:
            within[rows[held & domain == 0]] &= BOTH ^ domain
        return within
