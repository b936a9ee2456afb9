"""Options declared once, as dataclass fields, for flags, config files, help and saved runs."""

import dataclasses
import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real
from typing import Any, Literal, cast, get_args, get_origin, get_type_hints

from kgzoo.errors import KgzooError

_ACCEPTED = {
    bool: (bool, "true or false"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
}


def option[T](
    default: T,
    help: str,
    *,
    at_least: float = -math.inf,
    above: float = -math.inf,
    below: float = math.inf,
    at_most: float = math.inf,
    search: tuple[float, float] | None = None,
) -> T:
    """A dataclass field that users can set: a bool, int, float, str or `Literal` of strings.

    `search` is the range that `tune` tries when it is given none.
    """
    limits = {
        "help": help,
        "at_least": at_least,
        "above": above,
        "below": below,
        "at_most": at_most,
        "search": search,
    }
    return dataclasses.field(default=default, metadata=limits)


@dataclass(frozen=True)
class NoOptions:
    """The options of a component that has none."""


@dataclass(frozen=True)
class Option:
    name: str
    type: type
    choices: tuple[str, ...] = ()
    default: Any = 0
    help: str = ""
    at_least: float = -math.inf
    above: float = -math.inf
    below: float = math.inf
    at_most: float = math.inf
    search: tuple[float, float] | None = None

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def check(self, value: Any) -> Any:
        """`value` as this option's type, or an error that says what it must be."""
        if value is None and self.default is None:
            return None
        if need := self._unmet_need(value):
            raise KgzooError(f"{self.flag} must be {need}, not {value!r}")
        return self.type(value)

    def _unmet_need(self, value: Any) -> str | None:
        accepted, description = _ACCEPTED[self.type]
        if self.choices:
            return None if value in self.choices else "one of " + ", ".join(self.choices)
        if not isinstance(value, accepted) or isinstance(value, bool) != (self.type is bool):
            return description
        if self.type not in (int, float):
            return None
        number = cast(float, value)
        if not -math.inf < number < math.inf:
            return "finite"
        if number < self.at_least:
            return f"at least {self.at_least}"
        if number <= self.above:
            return f"above {self.above}"
        if number > self.at_most:
            return f"at most {self.at_most}"
        return f"below {self.below}" if number >= self.below else None


@cache
def describe(options: type) -> list[Option]:
    """The options that a dataclass declares."""
    hints = get_type_hints(options)
    defaults = options()
    described = []
    for field in dataclasses.fields(options):
        hint, choices = hints[field.name], ()
        if get_origin(hint) is Literal:
            hint, choices = str, get_args(hint)
        elif get_args(hint):
            (hint,) = set(get_args(hint)) - {type(None)}
        if hint not in _ACCEPTED:
            raise TypeError(f"option {field.name!r} must be a bool, int, float, str or Literal")
        details: dict[str, Any] = {"help": "", **field.metadata}
        described.append(
            Option(field.name, hint, choices, getattr(defaults, field.name), **details)
        )
    return described


def fill[T](options: type[T], values: Mapping[str, Any]) -> T:
    """An instance of `options` with those of `values` that it declares, checked."""
    given = [each for each in describe(cast(Hashable, options)) if each.name in values]
    return options(**{each.name: each.check(values[each.name]) for each in given})
