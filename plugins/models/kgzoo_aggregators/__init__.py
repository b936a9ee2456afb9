"""Elementwise pools of a fact's qualifiers."""

from dataclasses import dataclass
from typing import Literal

from kgzoo import Component, hookimpl, option


@dataclass(frozen=True)
class PoolOptions:
    combine: Literal["add", "concat"] = option("add", "How the pool joins the head and the tail.")


@hookimpl
def kgzoo_components() -> list[Component]:
    return [
        Component(
            "aggregator",
            name,
            f"The elementwise {pool} of the qualifiers' vectors.",
            f"kgzoo_aggregators.pools:{name.title()}",
            PoolOptions,
        )
        for name, pool in {"min": "minimum", "max": "maximum", "mean": "mean"}.items()
    ]
