"""What a plugin tells the core about itself."""

import pkgutil
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pluggy

from kgzoo.errors import KgzooError
from kgzoo.registry.options import NoOptions

KINDS = (
    *("scorer", "aggregator", "sampler", "loss", "penalty", "optimizer", "regularizer"),
    *("reader", "dataset", "recipe"),
)

hookimpl = pluggy.HookimplMarker("kgzoo")
_hookspec = pluggy.HookspecMarker("kgzoo")


@dataclass(frozen=True)
class Component:
    """One named part. `target` is `"module:Name"`, imported only when the part is used."""

    kind: str
    name: str
    summary: str
    target: str
    options: type = NoOptions
    recipe: str | None = None
    """For a scorer or a loss: the recipe to use when the user names none. A loss's wins."""
    extensions: tuple[str, ...] = ()
    """For a reader: its files' extensions, such as ".ttl", to use when the user names no format."""

    def load(self) -> Any:
        try:
            return pkgutil.resolve_name(self.target)
        except (ImportError, AttributeError) as error:
            raise KgzooError(f"the {self.kind} {self.name!r} failed to load: {error}") from error


class Hooks:
    @_hookspec
    def kgzoo_components(self) -> Iterable[Component]:
        """The components of one plugin."""
        raise NotImplementedError
