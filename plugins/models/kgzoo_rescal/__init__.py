"""RESCAL: a vector for each entity and a matrix for each relation."""

from dataclasses import dataclass

from kgzoo import Component, hookimpl, option


@dataclass(frozen=True)
class RescalOptions:
    normalize: bool = option(False, "Give entities unit length in training, though not in ranking.")


@dataclass(frozen=True)
class SquaredOptions:
    mu: float = option(1.0, "Weight of the squared norm of all RESCAL's weights.", at_least=0)


@hookimpl
def kgzoo_components() -> list[Component]:
    return [
        Component(
            "scorer",
            "rescal",
            "Bilinear model of triples, with a full matrix for each relation.",
            "kgzoo_rescal.scorer:Rescal",
            RescalOptions,
            recipe="rescal",
        ),
        Component(
            "loss",
            "squared",
            "RESCAL's regularised squared error over every possible triple, without negatives.",
            "kgzoo_rescal.squared:Squared",
            SquaredOptions,
            recipe="rescal-squared",
        ),
    ]
