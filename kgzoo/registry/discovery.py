"""Finds the installed plugins, built-in or not, through the `kgzoo` entry-point group."""

import logging
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points

import pluggy

from kgzoo.errors import KgzooError, unknown
from kgzoo.registry.component import KINDS, Component, Hooks
from kgzoo.registry.options import describe

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Installed:
    component: Component
    package: str
    version: str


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
    """The installed components, all or of one kind."""
    return [each.component for each in installed() if kind in (None, each.component.kind)]


def find(kind: str, name: str) -> Installed:
    by_name = defaultdict(list)
    for each in installed():
        if each.component.kind == kind:
            by_name[each.component.name].append(each)
    if name not in by_name:
        raise unknown("format" if kind == "reader" else kind, name, by_name)
    if len(by_name[name]) > 1:
        packages = " and ".join(each.package for each in by_name[name])
        raise KgzooError(f"{packages} both define the {kind} {name!r}; uninstall one")
    return by_name[name][0]
