"""What a column can mean, and the user's own word on that in `--columns`."""

from collections.abc import Sequence
from dataclasses import dataclass

from kgzoo import KgzooError, unknown
from kgzoo_readers.column_names import plain

SLOTS = "head", "relation", "tail"
MEANINGS = (
    *(*SLOTS, "role", "weight", "truth", "negated", "ignore"),
    *(f"{end}_{what}" for end in ("head", "tail") for what in ("name", "type", "namespace")),
    *("relation_name", "entity", "name", "type"),
)
_REPEATABLE = "role", "ignore", "head_type", "tail_type", "type"


@dataclass(frozen=True)
class ColumnChoice:
    text: str = ""
    pairs: Sequence[tuple[str, str]] = ()
    """Meanings, each with the name or number of a column."""
    in_order: Sequence[str] = ()
    """For a table without a header: each column's meaning, or else its role."""

    def __bool__(self) -> bool:
        return bool(self.text)

    @classmethod
    def parse(cls, text: str | None) -> "ColumnChoice":
        if not text:
            return cls()
        items = [item.strip() for item in text.split(",")]
        pairs, in_order = [], []
        if any("=" in item for item in items):
            bare = [item for item in items if "=" not in item]
            if len(bare) not in (0, len(SLOTS)):
                raise _misspelled(text)
            pairs = list(zip(SLOTS, bare, strict=False))
            for meaning, _, column in (item.partition("=") for item in items if "=" in item):
                if (meaning := meaning.strip().lower().replace("-", "_")) not in MEANINGS:
                    raise unknown("meaning in --columns,", meaning, MEANINGS)
                pairs.append((meaning, column.strip()))
        elif {"head", "tail"} <= set(items) and all(items):
            in_order = items
        elif len(items) == len(SLOTS):
            pairs = list(zip(SLOTS, items, strict=True))
        else:
            raise _misspelled(text)
        lone = [x for x in [*in_order, *(x for x, _ in pairs)] if x not in _REPEATABLE]
        if len(set(lone)) < len(lone) or len({plain(name) for _, name in pairs}) < len(pairs):
            raise KgzooError(f"--columns {text} gives a meaning or a column twice")
        return cls(text, pairs, in_order)

    def places(self, names: Sequence[str]) -> dict[int, str] | None:
        """The meanings by column, or None if one of the columns is not among `names`."""
        keys, places = list(map(plain, names)), {}
        pairs = self.pairs
        if len(self.in_order) == len(SLOTS) and set(self.in_order) <= set(keys):
            pairs = list(zip(SLOTS, self.in_order, strict=True))
        for meaning, name in pairs:
            if name in names:
                places[names.index(name)] = meaning
            elif plain(name) in keys:
                places[keys.index(plain(name))] = meaning
            elif name.isdecimal() and 0 < int(name) <= len(names):
                places[int(name) - 1] = meaning
            else:
                return None
        return places

    @property
    def is_by_name(self) -> bool:
        return not all(name.isdecimal() for _, name in self.pairs)


def _misspelled(text: str) -> KgzooError:
    return KgzooError(
        "--columns takes three names, as HEAD,RELATION,TAIL; pairs such as weight=score; or a "
        f"meaning for each column, such as head,tail,relation; not {text!r}"
    )
