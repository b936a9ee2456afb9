"""A plugin with four kinds of component. This manifest imports no torch."""

from dataclasses import dataclass

from kgzoo import Component, hookimpl, option


@dataclass(frozen=True)
class ShiftOptions:
    sharpness: float = option(1.0, "Factor on the squared distance.", above=0)


@dataclass(frozen=True)
class SumOptions:
    damping: float = option(0.5, "Factor on the sum of the qualifiers.", above=0)


@dataclass(frozen=True)
class PopularOptions:
    negatives: int = option(64, "Draws for each batch.", at_least=1)
    flattening: float = option(0.75, "Power of the frequencies that ids are drawn by.", at_least=0)


@dataclass(frozen=True)
class CentroidOptions:
    centroid_weight: float = option(1.0, "Weight of the gap between the domains.", at_least=0)


@hookimpl
def kgzoo_components():
    return [
        Component(
            "scorer",
            "shift",
            "TransE whose qualifiers shift the head.",
            "kgzoo_example.scorer:Shift",
            ShiftOptions,
        ),
        Component(
            "aggregator", "sum", "The qualifiers' sum.", "kgzoo_example.aggregator:Sum", SumOptions
        ),
        Component(
            "sampler",
            "popular",
            "Frequent answers are drawn more often.",
            "kgzoo_example.sampler:Popular",
            PopularOptions,
        ),
        Component(
            "regularizer",
            "centroid",
            "Draws the two domains' means together.",
            "kgzoo_example.regularizer:Centroid",
            CentroidOptions,
        ),
    ]
