"""Losses over a query's answer and its negatives."""

from dataclasses import dataclass

from kgzoo import Component, hookimpl, option


@dataclass(frozen=True)
class SoftmaxOptions:
    label_smoothing: float | None = option(
        None,
        "Share of a head's or tail's target spread over all entities. "
        "By default 0.2 to 0.65, more for sparser graphs.",
        at_least=0,
        below=1,
        search=(0.0, 0.9),
    )


@dataclass(frozen=True)
class MarginOptions:
    margin: float = option(1.0, "By how much an answer should beat each negative.", at_least=0)


@dataclass(frozen=True)
class AdversarialOptions:
    margin: float = option(6.0, "True facts should score above minus this, and others below.")
    temperature: float = option(1.0, "How much more the hardest negatives count.", at_least=0)


@hookimpl
def kgzoo_components() -> list[Component]:
    return [
        Component(
            "loss",
            "softmax",
            "Cross-entropy with label smoothing, sampled or full as the sampler decides.",
            "kgzoo_losses.softmax:Softmax",
            SoftmaxOptions,
        ),
        Component(
            "loss",
            "bce",
            "Binary cross-entropy, averaged over a fact and its negatives.",
            "kgzoo_losses.losses:BinaryCrossEntropy",
        ),
        Component(
            "loss",
            "margin",
            "Hinge between a fact and each negative, averaged.",
            "kgzoo_losses.losses:Margin",
            MarginOptions,
        ),
        Component(
            "loss",
            "self-adversarial",
            "RotatE's loss: negatives count by the model's own softmax over them.",
            "kgzoo_losses.losses:SelfAdversarial",
            AdversarialOptions,
        ),
    ]
