"""Which values of which options are tried."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from kgzoo.errors import KgzooError
from kgzoo.registry.discovery import components, name_of
from kgzoo.registry.options import Option
from kgzoo.registry.settings import (
    CHOOSERS,
    OPTIONAL,
    misplaced,
    read_options,
    resolve,
    train_options,
    usual_recipe,
)

Values = str | Sequence[Any] | None
Point = dict[str, Any]

_CHOOSERS = {"recipe": "recipe", **CHOOSERS}
# Trials can be compared only if they are measured on the same facts.
_FIXED = "format", "equal_labels", "valid_size", "test_size", "train_on", "seed", "start_from"
_MOST_GRID_POINTS = 10_000


@dataclass(frozen=True)
class Range:
    low: float
    high: float

    @property
    def is_logarithmic(self) -> bool:
        return 0 < 10 * self.low <= self.high


class Space:
    """An option takes part in only those trials whose components have it."""

    def __init__(
        self, search: Mapping[str, Values], fixed: Mapping[str, Any], two_domains: bool
    ) -> None:
        self._fixed, self._two_domains = fixed, two_domains
        search = {name.replace("-", "_"): values for name, values in search.items()}
        self._searched = list(search)
        for name in sorted(search.keys() & fixed.keys()):
            raise KgzooError(f"{_flag(name)} is both set and searched; leave out one")
        parts = {name: _names(name, search[name]) for name in search if name in _CHOOSERS}
        self._picks = [dict(zip(parts, each, strict=True)) for each in product(*parts.values())]
        used = {each.name: each for pick in self._picks for each in self._options(pick)}
        for name in sorted((search.keys() | fixed.keys()) - used.keys() - _CHOOSERS.keys()):
            raise misplaced(name)
        search = search or {name: None for name in used if used[name].search and name not in fixed}
        if not search:
            raise KgzooError("no option that is left has a usual range; name some with --search")
        others = {name: _axis(used[name], search[name]) for name in search if name not in parts}
        self.axes: dict[str, Range | list[Any]] = {**parts, **others}

    def applies(self, name: str, point: Point) -> bool:
        """`point` must have its components, which come first among the axes."""
        return name in _CHOOSERS or name in [each.name for each in self._options(point)]

    def options(self, point: Point) -> dict[str, Any]:
        """What `train` is given for this point."""
        given = {**self._fixed, **point}
        return {name: value for name, value in given.items() if self.applies(name, point)}

    def usual(self) -> Point:
        """What a training would use untuned, as far as that is among the values."""
        values = self._resolved(self._picks[0])
        return self._picks[0] | {
            name: values[name]
            for name, axis in self.axes.items()
            if values.get(name) is not None and name not in _CHOOSERS and _has(axis, values[name])
        }

    def grid(self) -> Iterator[Point]:
        lists, size = {}, 1
        for name, axis in self.axes.items():
            if isinstance(axis, Range):
                raise KgzooError(f"--grid needs lists, such as --search {_flag(name)[2:]}=A,B,C")
            lists[name], size = axis, size * len(axis)
        if size > _MOST_GRID_POINTS:
            raise KgzooError(f"the grid has {size:,} points; the limit is {_MOST_GRID_POINTS:,}")
        for pick in self._picks:
            own = {x: lists[x] for x in lists if x not in pick and self.applies(x, pick)}
            yield from (pick | dict(zip(own, each, strict=True)) for each in product(*own.values()))

    def _resolved(self, point: Point) -> Mapping[str, Any]:
        given = {**self._recipe(point), **self._fixed, **point}
        parts = {name: value for name, value in given.items() if name in _CHOOSERS}
        return resolve(parts, two_domains=self._two_domains).values

    def _recipe(self, point: Point) -> Point:
        """It depends on which options are named, and so also on those that are still to come."""
        named = {**dict.fromkeys(self._searched), **self._fixed, **point}
        return {"recipe": usual_recipe(named, self._two_domains)}

    def _options(self, point: Point) -> list[Option]:
        values = self._resolved(point)
        chosen = {(kind, values.get(chooser)) for chooser, kind in CHOOSERS.items()}
        return [
            option
            for option, part in train_options()
            if part is None or part.kind == "reader" or (part.kind, part.name) in chosen
        ]


def _axis(option: Option, given: Values) -> Range | list[Any]:
    if (name := option.name) in _FIXED or name in [each.name for each, _ in read_options()]:
        raise _unsearchable(name)
    if given is None:
        if option.search:
            return Range(*map(option.type, option.search))
        if option.choices or option.type is bool:
            return list(option.choices or (False, True))
        raise KgzooError(f"say which values to try, as in --search {option.flag[2:]}=A,B or =A..B")
    if isinstance(given, str) and ".." in given and option.type in (int, float):
        low, high = (option.check(_parsed(option, end)) for end in given.split("..", 1))
        if low >= high:
            raise KgzooError(f"the range {given} of {option.flag} must go from low to high")
        return Range(low, high)
    values = (
        [_parsed(option, text) for text in given.split(",")] if isinstance(given, str) else given
    )
    return _distinct(name, [option.check(value) for value in values])


def _names(chooser: str, given: Values) -> list[Any]:
    if chooser in _FIXED:
        raise _unsearchable(chooser)
    known = [each.name for each in components(_CHOOSERS[chooser])] + ["none"] * (
        chooser in OPTIONAL
    )
    listed = known if given is None else given.split(",") if isinstance(given, str) else given
    return _distinct(chooser, [name_of(x) if isinstance(x, type) else x.strip() for x in listed])


def _distinct(name: str, values: list[Any]) -> list[Any]:
    if not values:
        raise KgzooError(f"{_flag(name)} has no values to try")
    return list(dict.fromkeys(values))


def _parsed(option: Option, text: str) -> Any:
    """Text that is no such value stays text, for the option's own message."""
    text = text.strip()
    if option.type is bool:
        return {"true": True, "false": False}.get(text.lower(), text)
    try:
        return option.type(text)
    except ValueError:
        return text


def _has(axis: Range | list[Any], value: Any) -> bool:
    return bool(axis.low <= value <= axis.high) if isinstance(axis, Range) else value in axis


def _unsearchable(name: str) -> KgzooError:
    return KgzooError(f"{_flag(name)} cannot be searched: all trials must use the same facts")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
