"""Reranks a scorer's best answers by the training facts that lead to them."""

from dataclasses import dataclass

from kgzoo import Component, hookimpl, option


@dataclass(frozen=True)
class PatternsOptions:
    shortlist: int = option(100, "Answers to rerank for each question.", at_least=2, at_most=1000)
    walks: int = option(
        2048, "Most walks of one shape from a question.", at_least=16, at_most=2**16
    )


@hookimpl
def kgzoo_components() -> list[Component]:
    summary = "Weighs short walks from a question by how often their pattern finds an answer."
    target = "kgzoo_patterns.reranker:Patterns"
    return [
        Component("reranker", "patterns", summary, target, PatternsOptions),
        Component(
            "fitter",
            "held-out",
            "Fits any reranker on facts that a second scorer was trained without.",
            "kgzoo_patterns.fitting:HeldOutFitter",
            default_for="rerankers",
        ),
    ]
