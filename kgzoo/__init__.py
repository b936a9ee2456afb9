"""Knowledge-graph embeddings from plugins. These names are the whole public API."""

import importlib
from typing import TYPE_CHECKING, Any

from kgzoo.data.folder import free_name
from kgzoo.data.reader import MAX_QUALIFIERS, Reader, Statement
from kgzoo.errors import KgzooError
from kgzoo.registry.component import Component, hookimpl
from kgzoo.registry.core_options import (
    AMONG,
    DEFAULT_MATCH_EPSILON,
    DEFAULT_MEMORY_MB,
    FILTERS,
    SLOTS,
    SPLITS,
)
from kgzoo.registry.discovery import components
from kgzoo.registry.options import Option, option
from kgzoo.registry.settings import CHOOSERS, train_options

if TYPE_CHECKING:
    from kgzoo.data.dataset import Dataset
    from kgzoo.data.domain_split import split_domains
    from kgzoo.data.domains import Domains
    from kgzoo.data.fact_table import FactTable, expand_ranges
    from kgzoo.data.source import load_data
    from kgzoo.data.vocabulary import Sizes
    from kgzoo.model.facts import Facts, Qualifiers
    from kgzoo.model.interfaces import Aggregator, Blueprint, GraphScorer, Scorer
    from kgzoo.model.queries import Queries
    from kgzoo.model.table import ComputedTable, Table
    from kgzoo.model.vector import Vector, inner_products
    from kgzoo.ranking.evaluation import Evaluation
    from kgzoo.runs.run import Run, load
    from kgzoo.runs.train import train
    from kgzoo.training.interfaces import (
        BatchLoss,
        Candidates,
        DomainRegularizer,
        Loss,
        Optimizer,
        Sampler,
    )
    from kgzoo.transport.sinkhorn import TransportPlan, mean_squared_distance

# Imported on first use, so that listing plugins and showing help do not wait for torch.
_NEEDS_TORCH = {
    "data.dataset": ("Dataset",),
    "data.domain_split": ("split_domains",),
    "data.domains": ("Domains",),
    "data.fact_table": ("FactTable", "expand_ranges"),
    "data.source": ("load_data",),
    "data.vocabulary": ("Sizes",),
    "model.facts": ("Facts", "Qualifiers"),
    "model.interfaces": ("Aggregator", "Blueprint", "GraphScorer", "Scorer"),
    "model.queries": ("Queries",),
    "model.table": ("ComputedTable", "Table"),
    "model.vector": ("Vector", "inner_products"),
    "ranking.evaluation": ("Evaluation",),
    "runs.run": ("Run", "load"),
    "runs.train": ("train",),
    "training.interfaces": (
        "BatchLoss",
        "Candidates",
        "DomainRegularizer",
        "Loss",
        "Optimizer",
        "Sampler",
    ),
    "transport.sinkhorn": ("TransportPlan", "mean_squared_distance"),
}

__all__ = [
    "AMONG",
    "CHOOSERS",
    "DEFAULT_MATCH_EPSILON",
    "DEFAULT_MEMORY_MB",
    "FILTERS",
    "MAX_QUALIFIERS",
    "SLOTS",
    "SPLITS",
    "Aggregator",
    "BatchLoss",
    "Blueprint",
    "Candidates",
    "Component",
    "ComputedTable",
    "Dataset",
    "DomainRegularizer",
    "Domains",
    "Evaluation",
    "FactTable",
    "Facts",
    "GraphScorer",
    "KgzooError",
    "Loss",
    "Optimizer",
    "Option",
    "Qualifiers",
    "Queries",
    "Reader",
    "Run",
    "Sampler",
    "Scorer",
    "Sizes",
    "Statement",
    "Table",
    "TransportPlan",
    "Vector",
    "components",
    "expand_ranges",
    "free_name",
    "hookimpl",
    "inner_products",
    "load",
    "load_data",
    "mean_squared_distance",
    "option",
    "split_domains",
    "train",
    "train_options",
]


def __getattr__(name: str) -> Any:
    for module, names in _NEEDS_TORCH.items():
        if name in names:
            return getattr(importlib.import_module(f"kgzoo.{module}"), name)
    raise AttributeError(f"module 'kgzoo' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
