"""Negative samplers."""

from dataclasses import dataclass

from kgzoo import Component, hookimpl, option


@dataclass(frozen=True)
class UniformOptions:
    negatives: int = option(100, "Negatives drawn for each fact.", at_least=1, below=10**6)


@dataclass(frozen=True)
class SharedOptions:
    negatives: int = option(256, "Negatives drawn for each batch.", at_least=1, below=10**6)


@hookimpl
def kgzoo_components() -> list[Component]:
    return [
        Component(
            "sampler",
            "shared",
            "The batch's own answers and uniform draws, shared by all its facts.",
            "kgzoo_samplers.samplers:Shared",
            SharedOptions,
        ),
        Component(
            "sampler",
            "uniform",
            "Uniform negatives of its own for each fact.",
            "kgzoo_samplers.samplers:Uniform",
            UniformOptions,
        ),
        Component(
            "sampler",
            "all",
            "Every entity or relation; with the softmax loss, the full softmax.",
            "kgzoo_samplers.samplers:All",
        ),
    ]
