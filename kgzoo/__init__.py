"""Knowledge-graph embeddings from plugins. These names are the whole public API."""

import importlib
from typing import TYPE_CHECKING, Any

from kgzoo.data.reader import MAX_QUALIFIERS, Reader, Statement
from kgzoo.errors import KgzooError
from kgzoo.registry.component import Component, hookimpl
from kgzoo.registry.core_options import DEFAULT_MEMORY_MB, FILTERS, SLOTS, SPLITS
from kgzoo.registry.discovery import components
from kgzoo.registry.options import Option, option
from kgzoo.registry.settings import CHOOSERS, train_options
from kgzoo.runs.folder import free_name

if TYPE_CHECKING:
    from kgzoo.data.dataset import Dataset
    from kgzoo.data.fact_table import FactTable
    from kgzoo.data.source import load_data
    from kgzoo.data.vocabulary import Sizes
    from kgzoo.model.facts import Facts, Qualifiers
    from kgzoo.model.interfaces import Aggregator, Blueprint, Scorer
    from kgzoo.model.queries import Queries
    from kgzoo.model.table import Table
    from kgzoo.model.vector import Vector, inner_products
    from kgzoo.ranking.evaluation import Evaluation
    from kgzoo.runs.run import Run, load
    from kgzoo.runs.train import train
    from kgzoo.training.interfaces import Candidates, DomainRegularizer, Loss, Optimizer, Sampler

# Imported on first use, so that listing plugins and showing help do not wait for torch.
_NEEDS_TORCH = {
    "data.dataset": ("Dataset",),
    "data.fact_table": ("FactTable",),
    "data.source": ("load_data",),
    "data.vocabulary": ("Sizes",),
    "model.facts": ("Facts", "Qualifiers"),
    "model.interfaces": ("Aggregator", "Blueprint", "Scorer"),
    "model.queries": ("Queries",),
    "model.table": ("Table",),
    "model.vector": ("Vector", "inner_products"),
    "ranking.evaluation": ("Evaluation",),
    "runs.run": ("Run", "load"),
    "runs.train": ("train",),
    "training.interfaces": ("Candidates", "DomainRegularizer", "Loss", "Optimizer", "Sampler"),
}

__all__ = [
    "CHOOSERS",
    "DEFAULT_MEMORY_MB",
    "FILTERS",
    "MAX_QUALIFIERS",
    "SLOTS",
    "SPLITS",
    "Aggregator",
    "Blueprint",
    "Candidates",
    "Component",
    "Dataset",
    "DomainRegularizer",
    "Evaluation",
    "FactTable",
    "Facts",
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
    "Vector",
    "components",
    "free_name",
    "hookimpl",
    "inner_products",
    "load",
    "load_data",
    "option",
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
