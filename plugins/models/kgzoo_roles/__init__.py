"""A scorer in which every entity of a fact acts through its role."""

from dataclasses import dataclass

from kgzoo import Component, hookimpl, option


@dataclass(frozen=True)
class RolesOptions:
    dropout: float = option(
        0.15,
        "Share of an entity's numbers that a step leaves out.",
        at_least=0,
        below=1,
        search=(0.0, 0.5),
    )
    turned: float = option(
        0.5,
        "Share of each map that starts as a random rotation; the rest starts as the identity.",
        at_least=0,
        at_most=1,
    )


@hookimpl
def kgzoo_components() -> list[Component]:
    summary = "Products between a fact's entities, each mapped by its role and the relation."
    target = "kgzoo_roles.scorer:Roles"
    return [Component("scorer", "roles", summary, target, RolesOptions, recipe="roles")]
