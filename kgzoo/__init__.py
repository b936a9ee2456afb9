"""Knowledge-graph embeddings from plugins. These names are the whole public API."""

import importlib
from typing import TYPE_CHECKING, Any

from kgzoo.allocation import ask_for_huge_pages
from kgzoo.data.download import Download
from kgzoo.data.files import extension, line_error, read_bytes, read_lines, read_parquet, read_text
from kgzoo.data.folder import free_name, numbered_names
from kgzoo.data.reader import MAX_QUALIFIERS, Reader, Statement
from kgzoo.errors import Diverged, FolderInUse, KgzooError, unknown
from kgzoo.registry.component import Component, hookimpl
from kgzoo.registry.core_options import (
    AMONG,
    DEFAULT_HELD_SHARE,
    DEFAULT_MATCH_EPSILON,
    DEFAULT_MEMORY_MB,
    DEFAULT_TRIALS,
    FILTERS,
    SLOTS,
    SPLITS,
)
from kgzoo.registry.discovery import components, register
from kgzoo.registry.options import Option, option
from kgzoo.registry.settings import CHOOSERS, read_options, train_options

if TYPE_CHECKING:
    from kgzoo.data.dataset import Dataset
    from kgzoo.data.domain_split import split_domains
    from kgzoo.data.domains import Domains
    from kgzoo.data.fact_table import FactTable, expand_ranges
    from kgzoo.data.rows import Rows
    from kgzoo.data.source import load_data
    from kgzoo.data.split import split_data
    from kgzoo.data.table_files import qualifiers_as_text, reason_as_text, write_table
    from kgzoo.data.vocabulary import Sizes
    from kgzoo.model.distinct import distinct_ids, size_within
    from kgzoo.model.facts import Facts, Qualifiers
    from kgzoo.model.groups import in_groups
    from kgzoo.model.interfaces import Aggregator, Blueprint, GraphScorer, Scorer
    from kgzoo.model.queries import Queries
    from kgzoo.model.reranking import Reason, Reranker
    from kgzoo.model.table import ComplexTable, ComputedTable, Table
    from kgzoo.model.turning import turn
    from kgzoo.model.vector import Vector, inner_products
    from kgzoo.ranking.evaluation import Evaluation
    from kgzoo.runs.run import Run, load
    from kgzoo.runs.train import train, untrained
    from kgzoo.testing.checking import check
    from kgzoo.training.interfaces import (
        BatchLoss,
        Candidates,
        DomainRegularizer,
        Loss,
        Optimizer,
        Penalty,
        Sampler,
    )
    from kgzoo.transport.sinkhorn import TransportPlan, mean_squared_distance
    from kgzoo.tuning.ledger import Tuning
    from kgzoo.tuning.tune import tune

ask_for_huge_pages()

# Imported on first use, so that listing plugins and showing help do not wait for torch.
_NEEDS_TORCH = {
    "data.dataset": ("Dataset",),
    "data.domain_split": ("split_domains",),
    "data.domains": ("Domains",),
    "data.fact_table": ("FactTable", "expand_ranges"),
    "data.rows": ("Rows",),
    "data.source": ("load_data",),
    "data.split": ("split_data",),
    "data.table_files": ("qualifiers_as_text", "reason_as_text", "write_table"),
    "data.vocabulary": ("Sizes",),
    "model.distinct": ("distinct_ids", "size_within"),
    "model.facts": ("Facts", "Qualifiers"),
    "model.groups": ("in_groups",),
    "model.interfaces": ("Aggregator", "Blueprint", "GraphScorer", "Scorer"),
    "model.queries": ("Queries",),
    "model.reranking": ("Reason", "Reranker"),
    "model.table": ("ComplexTable", "ComputedTable", "Table"),
    "model.turning": ("turn",),
    "model.vector": ("Vector", "inner_products"),
    "ranking.evaluation": ("Evaluation",),
    "runs.run": ("Run", "load"),
    "runs.train": ("train", "untrained"),
    "testing.checking": ("check",),
    "training.interfaces": (
        "BatchLoss",
        "Candidates",
        "DomainRegularizer",
        "Loss",
        "Optimizer",
        "Penalty",
        "Sampler",
    ),
    "transport.sinkhorn": ("TransportPlan", "mean_squared_distance"),
    "tuning.ledger": ("Tuning",),
    "tuning.tune": ("tune",),
}

__all__ = [
    "AMONG",
    "CHOOSERS",
    "DEFAULT_HELD_SHARE",
    "DEFAULT_MATCH_EPSILON",
    "DEFAULT_MEMORY_MB",
    "DEFAULT_TRIALS",
    "FILTERS",
    "MAX_QUALIFIERS",
    "SLOTS",
    "SPLITS",
    "Aggregator",
    "BatchLoss",
    "Blueprint",
    "Candidates",
    "ComplexTable",
    "Component",
    "ComputedTable",
    "Dataset",
    "Diverged",
    "DomainRegularizer",
    "Domains",
    "Download",
    "Evaluation",
    "FactTable",
    "Facts",
    "FolderInUse",
    "GraphScorer",
    "KgzooError",
    "Loss",
    "Optimizer",
    "Option",
    "Penalty",
    "Qualifiers",
    "Queries",
    "Reader",
    "Reason",
    "Reranker",
    "Rows",
    "Run",
    "Sampler",
    "Scorer",
    "Sizes",
    "Statement",
    "Table",
    "TransportPlan",
    "Tuning",
    "Vector",
    "check",
    "components",
    "distinct_ids",
    "expand_ranges",
    "extension",
    "free_name",
    "hookimpl",
    "in_groups",
    "inner_products",
    "line_error",
    "load",
    "load_data",
    "mean_squared_distance",
    "numbered_names",
    "option",
    "qualifiers_as_text",
    "read_bytes",
    "read_lines",
    "read_options",
    "read_parquet",
    "read_text",
    "reason_as_text",
    "register",
    "size_within",
    "split_data",
    "split_domains",
    "train",
    "train_options",
    "tune",
    "turn",
    "unknown",
    "untrained",
    "write_table",
]


def __getattr__(name: str) -> Any:
    for module, names in _NEEDS_TORCH.items():
        if name in names:
            return getattr(importlib.import_module(f"kgzoo.{module}"), name)
    raise AttributeError(f"module 'kgzoo' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
