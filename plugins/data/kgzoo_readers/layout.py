"""One meaning for each column of a table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from kgzoo_readers.column_choice import SLOTS

# Only kgzoo gives these meanings: half of `role1,value1`, an edge's id, and JSON with a weight.
PAIR, EDGE_ID, JSON_WEIGHT = "pair", "id", "json"
EMPTY = "empty"

_WORDING = {"role": "roles", PAIR: "roles and values", JSON_WEIGHT: "weight"}
_MOST_SHOWN = 12


@dataclass
class Layout:
    names: Sequence[str]
    """Of a role's column, the role."""
    meanings: dict[int, str] = field(default_factory=dict)
    reasons: dict[int, str] = field(default_factory=dict)
    """Why a column is ignored."""

    def all(self, *meanings: str) -> list[int]:
        return sorted(place for place, own in self.meanings.items() if own in meanings)

    def first(self, *meanings: str) -> int | None:
        return next(iter(self.all(*meanings)), None)

    def ignore(self, place: int, reason: str, meaning: str = "ignore") -> None:
        self.meanings[place], self.reasons[place] = meaning, reason

    def __str__(self) -> str:
        by_meaning: dict[str, list[str]] = defaultdict(list, {slot: [] for slot in SLOTS})
        ignored = []
        for place, meaning in sorted(self.meanings.items()):
            name = self.names[place]
            shown = f"column {name}" if name == str(place + 1) else repr(name)
            if place in self.reasons:
                ignored.append(f"{shown} {self.reasons[place]}")
            elif meaning not in ("ignore", EMPTY):
                by_meaning[_WORDING.get(meaning, meaning.replace("_", " "))].append(shown)
        parts = [f"{meaning} {_listed(own)}" for meaning, own in by_meaning.items() if own]
        return "; ".join(parts) + f". Ignored: {_listed(ignored)}" * bool(ignored)


def _listed(items: list[str]) -> str:
    more = f" and {len(items) - _MOST_SHOWN:,} more" * (len(items) > _MOST_SHOWN)
    return ", ".join(items[:_MOST_SHOWN]) + more
