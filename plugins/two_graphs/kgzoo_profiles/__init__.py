"""Scorers that know an entity by the relation slots it fills, which two graphs have in common."""

from dataclasses import dataclass

from kgzoo import Component, hookimpl, option


@dataclass(frozen=True)
class ProfileOptions:
    hops: int = option(2, "Rounds in which neighbours' profiles are mixed in.", at_least=0, below=9)


@hookimpl
def kgzoo_components() -> list[Component]:
    return [
        Component(
            "scorer",
            "profile",
            "Vectors computed from relation profiles, so that they mean the same in two graphs.",
            "kgzoo_profiles.scorer:Profile",
            ProfileOptions,
            recipe="interdomain",
        ),
        Component(
            "scorer",
            "counting",
            "How often each end fills the relation's slot; it needs no training.",
            "kgzoo_profiles.counting:Counting",
            recipe="control",
        ),
        Component(
            "batches",
            "graph-cuts",
            "Each step predicts the facts across a random cut of the graph, from the others.",
            "kgzoo_profiles.graph_cuts:GraphCutBatchSampler",
            default_for="graph scorers",
        ),
        Component(
            "reranker",
            "diffusion",
            "On two graphs, weighs the paths and the likenesses that lead through shared entities.",
            "kgzoo_profiles.diffusion:Diffusion",
            default_for="two graphs",
        ),
        Component(
            "fitter",
            "graph-cut",
            "Fits a reranker on the facts across a random cut of each domain.",
            "kgzoo_profiles.fitting:GraphCutFitter",
            default_for="two graphs",
        ),
    ]
