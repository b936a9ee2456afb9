"""Metrics from ranks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

LEAKAGE = ["held_out", "given_away", "learned"]

_GROUPS = {
    "head": {"head"},
    "tail": {"tail"},
    "head_tail": {"head", "tail"},
    "relation": {"relation"},
    "qualifier": {"qualifier"},
    "all_entities": {"head", "tail", "qualifier"},
    "matches": {"matches"},
}


@dataclass(frozen=True)
class Evaluation:
    """The ranks of one evaluation, with the protocol that they were measured under."""

    ranks: pd.DataFrame
    protocol: dict[str, Any]
    ranking_seconds: float
    facts_with_unseen_entities: int
    roc_auc: dict[str, float] = field(default_factory=dict)
    """For two domains: that of the `inter` and of the `intra` facts."""
    control: "Evaluation | None" = None
    """For two domains: the same figures for counting relation slots, with no training."""
    classification: dict[str, Any] | None = None
    """If the split has false facts: `accuracy`, `f1` and `roc_auc` on those and the true ones."""
    relation_names: Mapping[str, str] = field(default_factory=dict)

    @property
    def metrics(self) -> pd.DataFrame:
        """MRR, mean rank, hits and the number of queries, for each group of slots."""
        table = self._summarise()
        return table.assign(roc_auc=pd.Series(self.roc_auc)) if self.roc_auc else table

    @property
    def by_arity(self) -> pd.DataFrame:
        """The metrics of binary and of n-ary facts."""
        return self._summarise(arity=np.where(self.ranks["arity"] == 2, "binary", "n-ary"))

    @property
    def by_exact_arity(self) -> pd.DataFrame:
        return self._summarise(arity=self.ranks["arity"])

    @property
    def by_relation(self) -> pd.DataFrame:
        table = self._summarise(relation=self.ranks["relation"])
        if self.relation_names:
            labels = table.index.get_level_values("relation")
            table.insert(0, "name", [self.relation_names.get(label, "") for label in labels])
        return table

    @property
    def by_leakage(self) -> pd.DataFrame:
        """The metrics of the facts that were held out, given away by others, or learned."""
        return self._summarise(leakage=self.ranks["leakage"])

    @property
    def is_mixed(self) -> bool:
        """Whether the facts are of several kinds of leakage, so that one figure hides much."""
        return sum(map(bool, self.protocol["facts"].values())) > 1

    @property
    def caveat(self) -> str:
        """A sentence on the facts that were not truly held out, if there are any."""
        counts = self.protocol["facts"]
        total, learned, given_away = sum(counts.values()), counts["learned"], counts["given_away"]
        if learned == total:
            return f"Not a held-out result: the run was trained on all {total:,} of these facts."
        given = f"{given_away:,} of these {total:,} facts ({given_away / total:.1%})"
        how = "reversed, with other qualifiers, or under an inverse or duplicate relation"
        if learned:
            trained = f"{learned:,} of these {total:,} facts ({learned / total:.1%})"
            more = f", and training gives away {given_away:,} more" * bool(given_away)
            return f"Not a held-out result: the run was trained on {trained}{more}."
        return f"Training gives away {given}: it has them {how}." * bool(given_away)

    @property
    def candidates_in_words(self) -> str:
        """The protocol's candidates, in words."""
        limits = self.protocol["candidates"]
        if limits == "pairs":
            return "the second entities of all pairs"
        scope = "one domain's" if "domain" in limits else "all"
        return f"{scope} candidates" + " of the answer's type" * ("type" in limits)

    @property
    def classification_in_words(self) -> str:
        if not (found := self.classification):
            return ""
        start = f"Classification of {found['true']:,} true and {found['false']:,} false facts:"
        area = f"ROC-AUC {found['roc_auc']:.3f}"
        if not found["thresholds"]:
            return f"{start} {area}. Accuracy needs validation facts to choose thresholds on."
        chosen = "these same facts" if self.protocol["split"] == "valid" else "the validation facts"
        altered = " and altered copies of them" * (found["thresholds"] != "valid")
        return (
            f"{start} accuracy {found['accuracy']:.3f}, F1 {found['f1']:.3f}, {area}. "
            f"The thresholds were chosen on {chosen}{altered}."
        )

    @staticmethod
    def main_groups(breakdown: pd.DataFrame) -> pd.DataFrame:
        """A breakdown's rows for heads and tails together, unless they were not both ranked."""
        ends = ~breakdown.index.isin(_GROUPS.keys() - {"head_tail"}, level="group")
        return breakdown[ends] if ends.any() else breakdown

    def to_dict(self) -> dict[str, Any]:
        return {
            "protocol": self.protocol,
            "ranking_seconds": self.ranking_seconds,
            "facts_with_unseen_entities": self.facts_with_unseen_entities,
            "metrics": {
                group: {name: value for name, value in row.items() if pd.notna(value)}
                for group, row in self.metrics.to_dict("index").items()
            },
            "by_arity": _nested(self.by_arity),
            "by_relation": _nested(self.by_relation),
            "by_leakage": _nested(self.by_leakage),
            **({"classification": self.classification} if self.classification else {}),
            **({"control": self.control.to_dict()} if self.control else {}),
        }

    def _summarise(self, **breakdown: Any) -> pd.DataFrame:
        rank = self.ranks["rank"]
        hits = {f"hits@{k}": rank <= k for k in (1, 3, 10)}
        values = pd.DataFrame({"mrr": 1 / rank, "mr": rank, **hits, **breakdown})
        groups = self._groups()
        stacked = pd.concat([values[rows].assign(group=group) for group, rows in groups.items()])
        stacked = stacked.astype({"group": pd.CategoricalDtype(list(groups))})
        grouped = stacked.groupby([*breakdown, "group"], observed=True)
        return grouped.mean().assign(queries=grouped.size())

    def _groups(self) -> dict[str, pd.Series]:
        slot, asked = self.ranks["slot"], set(self.protocol["slots"])
        if "kind" not in self.ranks:
            return {group: slot.isin(slots) for group, slots in _GROUPS.items() if slots <= asked}
        # One figure over all kinds of fact would mostly say how many there are of each.
        ends = slot.isin(_GROUPS["head_tail"])
        kinds = {
            kind: ends & (self.ranks["kind"] == kind) for kind in self.ranks["kind"].cat.categories
        }
        return kinds | {name: slot == name for name in ("relation", "qualifier")}

    def __repr__(self) -> str:
        return f"Evaluation({self.protocol})\n{self.metrics.round(3)}\n{self.caveat}".strip()


def _nested(table: pd.DataFrame) -> dict[str, Any]:
    return {str(key): part.droplevel(0).to_dict("index") for key, part in table.groupby(level=0)}
