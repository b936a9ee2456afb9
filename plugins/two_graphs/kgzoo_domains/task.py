"""How two graphs are read, trained on, ranked and asked."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from kgzoo import Dataset, FactTable, KgzooError, Model, Reading, Task
from kgzoo_domains.alignment import label_prefixes, read_aliases
from kgzoo_domains.auc import roc_auc
from kgzoo_domains.matches import likeliest_matches
from kgzoo_domains.reading import read_two_graphs
from kgzoo_domains.sides import BOTH, FIRST, INTER, SECOND, candidate_pools


class TwoGraphs(Task):
    candidates, baseline = "domain", "control"
    read = staticmethod(read_two_graphs)

    def __init__(self, dataset: Dataset, device: torch.device) -> None:
        super().__init__(dataset, device)
        assert dataset.domains is not None
        self._on_cpu, self._domains = dataset.domains, dataset.domains.to(device)

    def negative_pools(self, facts: FactTable) -> list[tuple[Tensor, Tensor]]:
        """A fact between shared entities trains in one domain, drawn anew in each epoch."""
        within, membership = self._domains.of_facts(facts), self._domains.membership
        within = within.where(within != BOTH, torch.randint_like(within, FIRST, BOTH))
        return [(within == domain, membership & domain != 0) for domain in (FIRST, SECOND)]

    def validation_facts(self, valid: FactTable) -> FactTable:
        inter = self.rank_groups(valid)["inter"]
        return valid[inter] if inter.any() else valid

    def candidate_pools(self, facts: FactTable, answers: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        pools = candidate_pools(self._domains, self._domains.of_facts(facts), answers)
        return ((rows, pool) for rows, pool in pools if rows.any())

    def rank_groups(self, facts: FactTable) -> Mapping[str, Tensor]:
        inter = self._on_cpu.of_facts(facts) == INTER
        return {"inter": inter, "intra": ~inter}

    def roc_auc(self, model: Model, facts: FactTable) -> float:
        return roc_auc(model, facts, self._on_cpu)

    def pools_among(
        self, among: str, given: Tensor
    ) -> Iterator[tuple[Tensor | slice, Tensor | None]]:
        domains = self._domains
        if among != "other":
            sides = {"domain1": FIRST, "domain2": SECOND}
            yield slice(None), domains.members(sides[among]) if among in sides else None
            return
        has_first, has_second = ((domains.membership[given] == x).any(1) for x in (FIRST, SECOND))
        if (unclear := has_first == has_second).any():
            labels = self.dataset.vocabulary.entities.names
            names = " and ".join(repr(labels[index]) for index in given[unclear][0].tolist())
            raise KgzooError(
                f"{names} cannot tell which domain is the other, being in both; "
                "use --among domain1 or domain2"
            )
        for side, rows in (FIRST, has_first), (SECOND, has_second):
            if rows.any():
                yield rows, domains.only(BOTH ^ side)

    def read_pairs(
        self, parts: Sequence[Any], reading: Reading, equal_labels: str
    ) -> tuple[Any, Any]:
        entities = self.dataset.vocabulary.entities
        first, second = (
            {entities.names[x] for x in self._on_cpu.members(side).tolist()}
            for side in (FIRST, SECOND)
        )
        second = (second - set(entities.aliases.values())) | entities.aliases.keys()
        prefixes = label_prefixes(equal_labels)
        if not (pairs := read_aliases(parts, reading, [first, second], prefixes)):
            raise KgzooError(
                "these pairs have equal labels, so the run already takes each for one entity"
            )
        return entities.ids(pairs.values()).numpy(), entities.ids(pairs).numpy()

    def matches(self, model: Model, top: int, epsilon: float) -> pd.DataFrame:
        labels = self.dataset.vocabulary.entities.names
        return likeliest_matches(model, self._domains, labels, top, epsilon)
