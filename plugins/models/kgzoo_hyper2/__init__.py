"""HYPER²: facts with qualifiers on the Poincaré ball. MuRP and RotH share its geometry."""

from dataclasses import dataclass
from typing import Literal

from kgzoo import Component, hookimpl, option


@dataclass(frozen=True)
class Hyper2Options:
    curvature: float = option(1.0, "The ball's curvature is minus this.", above=1e-4, below=50)
    learn_curvature: bool = option(False, "Learn the curvature, starting from --curvature.")
    form: Literal["full", "no-stretch", "no-translation", "two-stretches", "swapped"] = option(
        "full", "Which ends the relation stretches and translates."
    )


@hookimpl
def kgzoo_components() -> list[Component]:
    summary = "Hyperbolic model of facts with qualifiers; MuRP on plain triples."
    return [
        Component(
            "scorer",
            "hyper2",
            summary,
            "kgzoo_hyper2.scorer:Hyper2",
            Hyper2Options,
            recipe="hyper2",
        ),
        Component(
            "scorer",
            "murp",
            "A stretch and a translation on the Poincaré ball.",
            "kgzoo_hyper2.triples:MuRP",
            Hyper2Options,
            recipe="hyperbolic",
        ),
        Component(
            "scorer",
            "roth",
            "A rotation and a translation, on a ball for each relation.",
            "kgzoo_hyper2.triples:RotH",
            recipe="hyperbolic",
        ),
    ]
