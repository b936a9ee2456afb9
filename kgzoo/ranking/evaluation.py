"""Metrics from ranks."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

_GROUPS = {
    "head": {"head"},
    "tail": {"tail"},
    "head_tail": {"head", "tail"},
    "relation": {"relation"},
    "qualifier": {"qualifier"},
    "all_entities": {"head", "tail", "qualifier"},
}


@dataclass(frozen=True)
class Evaluation:
    """The ranks of one evaluation, with the protocol that they were measured under."""

    ranks: pd.DataFrame
    protocol: dict[str, Any]
    ranking_seconds: float
    facts_with_unseen_entities: int

    @property
    def metrics(self) -> pd.DataFrame:
        """MRR, mean rank, hits and the number of queries, for each group of slots."""
        return self._summarise()

    @property
    def by_arity(self) -> pd.DataFrame:
        """The metrics of binary and of n-ary facts."""
        return self._summarise(arity=np.where(self.ranks["arity"] == 2, "binary", "n-ary"))

    @property
    def by_relation(self) -> pd.DataFrame:
        return self._summarise(relation=self.ranks["relation"])

    def to_dict(self) -> dict[str, Any]:
        return {
            "protocol": self.protocol,
            "ranking_seconds": self.ranking_seconds,
            "facts_with_unseen_entities": self.facts_with_unseen_entities,
            "metrics": self.metrics.to_dict("index"),
            "by_arity": _nested(self.by_arity),
            "by_relation": _nested(self.by_relation),
        }

    def _summarise(self, **breakdown: Any) -> pd.DataFrame:
        rank = self.ranks["rank"]
        hits = {f"hits@{k}": rank <= k for k in (1, 3, 10)}
        values = pd.DataFrame({"mrr": 1 / rank, "mr": rank, **hits, **breakdown})
        members = [
            values[self.ranks["slot"].isin(slots)].assign(group=group)
            for group, slots in _GROUPS.items()
            if slots <= set(self.protocol["slots"])
        ]
        stacked = pd.concat(members).astype({"group": pd.CategoricalDtype(list(_GROUPS))})
        grouped = stacked.groupby([*breakdown, "group"], observed=True)
        return grouped.mean().assign(queries=grouped.size())

    def __repr__(self) -> str:
        return f"Evaluation({self.protocol})\n{self.metrics.round(3)}"


def _nested(table: pd.DataFrame) -> dict[str, Any]:
    return {str(key): part.droplevel(0).to_dict("index") for key, part in table.groupby(level=0)}
