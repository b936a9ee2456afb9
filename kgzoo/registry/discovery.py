"""Finds the installed plugins, built-in or not, through the `kgzoo` entry-point group."""

import logging
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points

import pluggy

from kgzoo.errors import KgzooError, unknown
from kgzoo.registry.component import KINDS, Component, Hooks
from kgzoo.registry.options import NoOptions, describe

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Installed:
    component: Component
    package: str
    version: str


_registered: dict[tuple[str, str], Installed] = {}


def register[T: type](target: T, name: str | None = None, *, recipe: str | None = None) -> T:
    """Makes a class usable by name in this process, without a package. It can be a decorator.

    Its base class gives its kind, and a dataclass `Options` inside it gives its options.
    """
    kind, name = getattr(target, "component_kind", None), name or target.__name__.lower()
    if kind is None:
        raise KgzooError(f"{target.__name__} is not a subclass of Scorer or another kind's base")
    if any((each.component.kind, each.component.name) == (kind, name) for each in installed()):
        raise KgzooError(f"a {kind} {name!r} is installed; use kgzoo.register(cls, 'another-name')")
    describe(options := getattr(target, "Options", NoOptions))
    summary = (target.__doc__ or target.__name__).strip().partition("\n")[0]
    component = Component(kind, name, summary, target, options, recipe)
    _registered[kind, name] = Installed(component, target.__module__, "unpackaged")
    return target


def name_of(target: type) -> str:
    """The name of a component's class, which is registered if it has none yet."""
    path = f"{target.__module__}:{target.__qualname__}"
    if found := [each.name for each in components() if each.target in (target, path)]:
        return found[0]
    return name_of(register(target))


def _available() -> list[Installed]:
    return [*installed(), *_registered.values()]


@cache
def installed() -> tuple[Installed, ...]:
    """Every component of every plugin that loads. One that does not is reported and skipped."""
    found: list[Installed] = []
    for entry in entry_points(group="kgzoo"):
        assert entry.dist is not None
        metadata = entry.dist.metadata
        try:
            found += [
                Installed(part, metadata["Name"], metadata["Version"]) for part in _ask(entry)
            ]
        except Exception as error:
            log.warning("Skipped the plugin %r of %s: %r", entry.name, metadata["Name"], error)
    return tuple(
        sorted(found, key=lambda each: (KINDS.index(each.component.kind), each.component.name))
    )


def _ask(entry: EntryPoint) -> list[Component]:
    # A manager for each plugin, since one failure in a shared hook call would lose all results.
    manager = pluggy.PluginManager("kgzoo")
    manager.add_hookspecs(Hooks)
    manager.register(entry.load(), entry.name)
    parts = [part for result in manager.hook.kgzoo_components() for part in result]
    for part in parts:
        if part.kind not in KINDS:
            raise unknown("kind", part.kind, KINDS)
        describe(part.options)
    return parts


def components(kind: str | None = None) -> list[Component]:
    """The installed and registered components, all or of one kind."""
    return [each.component for each in _available() if kind in (None, each.component.kind)]


def find(kind: str, name: str) -> Installed:
    by_name = defaultdict(list)
    for each in _available():
        if each.component.kind == kind:
            by_name[each.component.name].append(each)
    if name not in by_name:
        error = unknown("format" if kind == "reader" else kind, name, by_name)
        others = [each.kind for each in components() if each.name == name]
        raise KgzooError(f"{error} ({name!r} is a {others[0]})") if others else error
    if len(by_name[name]) > 1:
        packages = " and ".join(each.package for each in by_name[name])
        raise KgzooError(f"{packages} both define the {kind} {name!r}; uninstall one")
    return by_name[name][0]


def default_component(kind: str, purpose: str) -> Component:
    """The one that is the `default_for` that purpose. Another package's goes before kgzoo's."""
    every = [
        x for x in _available() if (x.component.kind, x.component.default_for) == (kind, purpose)
    ]
    found = [x.component for x in every if x.package != "kgzoo"] or [x.component for x in every]
    if len(found) != 1:
        names = " and ".join(repr(each.name) for each in found) or "none"
        raise KgzooError(f"one installed {kind} must be the default for {purpose}, but {names} is")
    return found[0]
