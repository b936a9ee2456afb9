"""Negative samplers."""

from dataclasses import dataclass

from kgzoo import Component, hookimpl, option

_HELP = "Uniform draws: for each batch or group if they are shared, else for each fact."


@dataclass(frozen=True)
class UniformOptions:
    negatives: int = option(100, _HELP, at_least=1, below=10_000)


@dataclass(frozen=True)
class InDomainOptions:
    negatives: int = option(1, _HELP, at_least=1, below=10_000)


@dataclass(frozen=True)
class TypedOptions(UniformOptions):
    typed_share: float = option(
        0.5, "Share of the negatives that are of the answer's type.", at_least=0, at_most=1
    )


@dataclass(frozen=True)
class SharedOptions:
    negatives: int = option(256, _HELP, at_least=1, below=100_000)
    group_size: int | None = option(
        None, "Share among this many facts at a time, so that large batches stay cheap.", at_least=2
    )
    own_ends: bool = option(False, "Also use the batch's given heads and tails as negatives.")
    ends_share: float = option(
        1.0, "With --own-ends: the share of a batch whose ends are taken.", above=0, at_most=1
    )


@hookimpl
def kgzoo_components() -> list[Component]:
    return [
        Component(
            "sampler",
            "shared",
            "The batch's own answers and uniform draws, shared by all its facts.",
            "kgzoo_samplers.shared:Shared",
            SharedOptions,
        ),
        Component(
            "sampler",
            "uniform",
            "Uniform negatives of its own for each fact, from all entities.",
            "kgzoo_samplers.samplers:Uniform",
            UniformOptions,
        ),
        Component(
            "sampler",
            "in-domain",
            "Uniform negatives of its own for each fact, from that fact's domain.",
            "kgzoo_samplers.samplers:InDomain",
            InDomainOptions,
        ),
        Component(
            "sampler",
            "bernoulli",
            "As in-domain, with more weight on the end where a relation has fewer entities.",
            "kgzoo_samplers.by_relation:Bernoulli",
            UniformOptions,
        ),
        Component(
            "sampler",
            "typed",
            "Type-constrained: entities that fill the same end of the same relation.",
            "kgzoo_samplers.by_relation:Typed",
            TypedOptions,
        ),
        Component(
            "sampler",
            "same-type",
            "Entities that share one of the answer's given types.",
            "kgzoo_samplers.by_type:SameType",
            TypedOptions,
        ),
        Component(
            "sampler",
            "all",
            "Every entity or relation; with the softmax loss, the full softmax.",
            "kgzoo_samplers.samplers:All",
        ),
    ]
