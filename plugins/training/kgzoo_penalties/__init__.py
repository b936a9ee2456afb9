"""Penalties on the vectors of a batch's facts."""

from dataclasses import dataclass

from kgzoo import Component, hookimpl, option


@dataclass(frozen=True)
class PenaltyOptions:
    penalty_weight: float = option(0.05, "Weight of the penalty.", at_least=0, search=(0.001, 0.3))


@hookimpl
def kgzoo_components() -> list[Component]:
    return [
        Component(
            "penalty",
            "n3",
            "The cubes of a fact's factors: the weighted nuclear 3-norm.",
            "kgzoo_penalties.penalties:N3",
            PenaltyOptions,
        ),
        Component(
            "penalty",
            "dura",
            "The squares of head and tail, before and after the relation moves them.",
            "kgzoo_penalties.penalties:Dura",
            PenaltyOptions,
            recipe="bilinear",
        ),
    ]
