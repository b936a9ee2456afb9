"""Links between two graphs: reading and ranking them, and regularizers that draw them together."""

from dataclasses import dataclass

from kgzoo import Component, hookimpl, option


@dataclass(frozen=True)
class WassersteinOptions:
    wd_weight: float = option(
        0.1, "Weight of WD beside the facts' mean loss.", at_least=0, search=(0.003, 3.0)
    )
    epsilon: float = option(
        1e-4, "Weight of the plan's entropy, as a share of the mean cost.", at_least=1e-6
    )
    marginal_error: float = option(
        0.05, "The L1 error of the plan's marginals at which a refresh stops.", above=0, below=1
    )


@dataclass(frozen=True)
class MmdOptions:
    mmd_weight: float = option(
        0.3, "Weight of MMD beside the facts' mean loss.", at_least=0, search=(0.003, 3.0)
    )
    mmd_sample: int = option(
        128, "Most entities of each domain that a step compares.", at_least=2, below=4097
    )


@hookimpl
def kgzoo_components() -> list[Component]:
    return [
        Component(
            "regularizer",
            "wd",
            "Entropic Wasserstein distance, under a plan that is refreshed after each epoch.",
            "kgzoo_domains.wasserstein:Wasserstein",
            WassersteinOptions,
        ),
        Component(
            "regularizer",
            "mmd",
            "Unbiased maximum mean discrepancy, with five Gaussian kernels.",
            "kgzoo_domains.mmd:Mmd",
            MmdOptions,
        ),
        Component(
            "task",
            "two-graphs",
            "Negatives and candidates by domain, and figures for the links between the domains.",
            "kgzoo_domains.task:TwoGraphs",
            default_for="two graphs",
        ),
        Component(
            "export",
            "split_domains",
            "Cuts two domains out of one graph.",
            "kgzoo_domains.split:split_domains",
        ),
        Component(
            "export",
            "TransportPlan",
            "Entropic optimal transport between two clouds of vectors.",
            "kgzoo_domains.sinkhorn:TransportPlan",
        ),
    ]
