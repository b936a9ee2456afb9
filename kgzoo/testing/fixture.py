"""A small graph and model with the component under test in it."""

import random
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from kgzoo.data.source import Source
from kgzoo.registry.component import Component
from kgzoo.registry.settings import CHOOSERS, resolve
from kgzoo.runs.run import Run
from kgzoo.runs.train import train, untrained

_SMALL = {"dim": 6, "batch_size": 64, "warm_start": 0.0, "valid_size": 20, "test_size": 0}
_FACTS_FOR_A_RERANKER = 1250


class Broken(Exception):
    """Says what to mend."""


def require(holds: object, advice: str) -> None:
    if not holds:
        raise Broken(advice)


@dataclass(frozen=True)
class Fixture:
    component: Component
    given: Mapping[str, Any]
    sample: Path | None

    @cached_property
    def choice(self) -> dict[str, Any]:
        choosers = {kind: chooser for chooser, kind in CHOOSERS.items()}
        return {choosers.get(self.component.kind, "recipe"): self.component.name, **self.given}

    @cached_property
    def options(self) -> dict[str, Any]:
        # Named, so that two domains do not bring a recipe of their own.
        recipe = resolve(self.choice).values["recipe"]
        types = {f"a{index}": f"type{index % 3}" for index in range(20)}
        typed = {"types": types} if self.component.kind == "sampler" else {}
        return {**_SMALL, "recipe": recipe, **typed, **self.choice, "device": "cpu"}

    def graph(self, entities: int = 23, facts: int = 200) -> Source:
        """With qualifiers if the scorer reads them, and two domains where they are needed."""
        qualified = resolve(self.choice).component("scorer").load().reads_qualifiers
        if self.component.kind in ("reranker", "fitter"):
            facts = max(facts, _FACTS_FOR_A_RERANKER)
        if self.component.kind != "regularizer" and self.component.default_for != "two graphs":
            return _random_facts(entities, facts, qualified, "a")
        shared = {f"2{index}": f"1{index}" for index in range(entities // 6)}
        return {
            f"domain{n}": _random_facts(entities, facts // 2, qualified, n).replace(shared)
            for n in "12"
        }

    def train(self, graph: Source | None, **changes: Any) -> Run:
        return train(graph, **self.options | changes, progress=False)

    @cached_property
    def trained(self) -> Run:
        with torch.enable_grad():
            return self.train(self.graph(), epochs=1)

    def run(self, **changes: Any) -> Run:
        """With noise on the weights, which would otherwise be too small to tell scores apart."""
        run = untrained(self.graph(), **self.options | changes)
        with torch.no_grad():
            for weight in run.model.scorer.parameters():
                weight.add_(0.2 * weight.requires_grad * torch.randn_like(weight))
        run.model.refresh()
        return run


def _random_facts(entities: int, count: int, qualified: bool, prefix: str) -> pd.DataFrame:
    rng = random.Random(0)

    def column(stem: str, labels: int, share: float = 1) -> list[str | None]:
        return [
            f"{stem}{rng.randrange(labels)}" if rng.random() < share else None for _ in range(count)
        ]

    facts = {"head": column(prefix, entities), "relation": column("r", 5)}
    roles = ["when", "where", "why"] * qualified
    return pd.DataFrame(
        facts
        | {"tail": column(prefix, entities)}
        | {x: column(prefix, entities, 0.3) for x in roles}
    )
