"""Reranks a scorer's best answers by the training facts that lead to them."""

from dataclasses import dataclass

from kgzoo import Component, hookimpl, option


@dataclass(frozen=True)
class PatternsOptions:
    shortlist: int = option(100, "Answers to rerank for each question.", at_least=2, at_most=1000)
    walks: int = option(
        2048, "Most walks of one shape from a question.", at_least=16, at_most=2**16
    )


@dataclass(frozen=True)
class PathsOptions(PatternsOptions):
    subgraph: int | None = option(
        None,
        "Entities around a question that the path network reads. By default 32 to 400.",
        at_least=8,
        at_most=8192,
    )
    path_steps: int | None = option(
        None, "Training steps of the path network. By default they follow the graph.", at_least=0
    )
    text_encoder: str = option(
        "auto",
        "A sentence encoder's folder or name on the Hugging Face hub, or none. Under auto, names "
        "are read by all-MiniLM-L6-v2 if the extra 'text' is installed.",
    )


@hookimpl
def kgzoo_components() -> list[Component]:
    summary = "Weighs short walks from a question by how often their pattern finds an answer."
    target = "kgzoo_patterns.reranker:Patterns"
    return [
        Component("reranker", "patterns", summary, target, PatternsOptions),
        Component(
            "reranker",
            "paths",
            "Patterns, and a graph network on the paths around a question. It ranks new entities.",
            "kgzoo_patterns.paths:Paths",
            PathsOptions,
        ),
        Component(
            "fitter",
            "held-out",
            "Fits any reranker on facts that a second scorer was trained without.",
            "kgzoo_patterns.fitting:HeldOutFitter",
            default_for="rerankers",
        ),
    ]
