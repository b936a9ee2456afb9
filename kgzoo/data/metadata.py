"""What is known of labels besides their facts: names, descriptions, types and numbers."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Metadata:
    """Of entities, or of relations and roles. Each mapping is by label."""

    names: dict[str, str] = field(default_factory=dict)
    descriptions: dict[str, str] = field(default_factory=dict)
    types: dict[str, list[str]] = field(default_factory=dict)
    numbers: dict[str, dict[str, float]] = field(default_factory=dict)
    """Each one's values by attribute. A date is a year with a fraction."""
    prefixes: dict[str, str] = field(default_factory=dict)
    """The start of the IRIs that each prefix, such as `foaf`, stands for."""

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def __or__(self, other: "Metadata") -> "Metadata":
        """Where both speak of a label, `other` is right."""
        return Metadata(**{key: own | vars(other)[key] for key, own in vars(self).items()})

    def relabel(self, change: Callable[[str], str | None]) -> "Metadata":
        """Labels that change to None are left out, unless they are the type of one that stays."""
        types = {new: own for label, own in self.types.items() if (new := change(label))}
        used = {each: each for own in types.values() for each in own}
        names, descriptions = (
            {
                new: text
                for label, text in texts.items()
                if (new := change(label) or used.get(label))
            }
            for texts in (self.names, self.descriptions)
        )
        numbers = {new: own for label, own in self.numbers.items() if (new := change(label))}
        return Metadata(names, descriptions, types, numbers, self.prefixes)

    def members(self) -> dict[str, list[str]]:
        """The labels of each type."""
        members = defaultdict(list)
        for label, types in self.types.items():
            for each in types:
                members[each].append(label)
        return members


def with_name(label: str, name: str) -> str:
    """Such as `Douglas Adams (Q42)`."""
    return label if name == label else f"{name} ({label})"
