"""The Euclidean scorers that most work compares with."""

from dataclasses import dataclass
from functools import partial

from kgzoo import Component, hookimpl, option


@dataclass(frozen=True)
class TransEOptions:
    norm: int = option(2, "1 for the L1 distance, 2 for the L2.", at_least=1, at_most=2)


@hookimpl
def kgzoo_components() -> list[Component]:
    bilinear = partial(Component, "scorer", recipe="bilinear")
    distance = partial(Component, "scorer", recipe="distance")
    return [
        bilinear(
            "distmult", "A diagonal matrix for each relation.", "kgzoo_scorers.bilinear:DistMult"
        ),
        bilinear("complex", "DistMult on complex numbers.", "kgzoo_scorers.bilinear:ComplEx"),
        distance(
            "transe",
            "A relation is a translation.",
            "kgzoo_scorers.distances:TransE",
            TransEOptions,
        ),
        distance("rotate", "A relation is a rotation of planes.", "kgzoo_scorers.distances:RotatE"),
        distance("mure", "MuRP in Euclidean space.", "kgzoo_scorers.distances:MuRE"),
        distance(
            "m-transh",
            "TransH for facts of any arity, with a weight for each role.",
            "kgzoo_scorers.m_transh:MTransH",
        ),
    ]
