"""What a plugin tells the core about itself."""

import pkgutil
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pluggy

from kgzoo.errors import KgzooError
from kgzoo.registry.options import NoOptions

KINDS = (
    *("scorer", "aggregator", "reranker", "sampler", "loss", "penalty", "optimizer", "regularizer"),
    *("reader", "dataset", "source", "recipe"),
    *("task", "batches", "fitter", "analysis", "callback", "export"),
)

hookimpl = pluggy.HookimplMarker("kgzoo")
_hookspec = pluggy.HookspecMarker("kgzoo")


@dataclass(frozen=True)
class Component:
    """One named part. `target` is the part, or `"module:Name"` to import it only when used."""

    kind: str
    name: str
    summary: str
    target: Any
    options: type = NoOptions
    recipe: str | None = None
    """For a loss, a scorer or a penalty, in this order: the recipe when the user names none."""
    extensions: tuple[str, ...] = ()
    """For a reader: its files' extensions, such as ".ttl", to use when the user names no format."""
    default_for: str | None = None
    """Where it is used unasked: "one graph" or "two graphs" for a recipe or a task, "any" for the
    recipe that all others start from, "graph scorers" for batches, "rerankers" for a fitter, or a
    command's name for an analysis."""

    def load(self) -> Any:
        try:
            return (
                pkgutil.resolve_name(self.target) if isinstance(self.target, str) else self.target
            )
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise KgzooError(f"the {self.kind} {self.name!r} failed to load: {cause}") from error


class Hooks:
    @_hookspec
    def kgzoo_components(self) -> Iterable[Component]:
        """The components of one plugin."""
        raise NotImplementedError
