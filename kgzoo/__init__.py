"""Knowledge-graph embeddings from plugins. These names are the whole public API."""

# These need torch, which listing plugins and showing help should not wait for.
__lazy_modules__ = [
    "kgzoo.data.dataset",
    "kgzoo.data.domain_split",
    "kgzoo.data.domains",
    "kgzoo.data.fact_table",
    "kgzoo.data.loading",
    "kgzoo.data.metadata_files",
    "kgzoo.data.rows",
    "kgzoo.data.split",
    "kgzoo.data.statements",
    "kgzoo.data.table_files",
    "kgzoo.data.vocabulary",
    "kgzoo.ops.distinct",
    "kgzoo.model.facts",
    "kgzoo.model.groups",
    "kgzoo.model.interfaces",
    "kgzoo.model.manifolds",
    "kgzoo.model.queries",
    "kgzoo.model.reranking",
    "kgzoo.model.table",
    "kgzoo.model.complex",
    "kgzoo.model.vector",
    "kgzoo.evaluation.metrics",
    "kgzoo.runs.run",
    "kgzoo.runs.train",
    "kgzoo.testing.checking",
    "kgzoo.training.interfaces",
    "kgzoo.transport.sinkhorn",
    "kgzoo.tuning.trials",
    "kgzoo.tuning.tune",
]

from kgzoo.allocation import configure_allocator
from kgzoo.data.dataset import Dataset
from kgzoo.data.domain_split import split_domains
from kgzoo.data.domains import Domains
from kgzoo.data.download import Download
from kgzoo.data.fact_table import FactTable, expand_ranges
from kgzoo.data.files import (
    extension,
    line_error,
    read_bytes,
    read_lines,
    read_parquet,
    read_text,
    uncompressed,
)
from kgzoo.data.loading import load_data
from kgzoo.data.metadata import Metadata
from kgzoo.data.metadata_files import node_metadata, split_types
from kgzoo.data.output import free_name, numbered_names
from kgzoo.data.reader import MAX_QUALIFIERS, Reader, Statement
from kgzoo.data.rows import Rows
from kgzoo.data.split import split_data
from kgzoo.data.statements import Statements
from kgzoo.data.table_files import qualifiers_as_text, reason_as_text, write_table
from kgzoo.data.truth import TRUTH_VALUES
from kgzoo.data.vocabulary import Sizes
from kgzoo.errors import Diverged, FolderInUse, KgzooError, is_out_of_memory, unknown
from kgzoo.evaluation.metrics import Evaluation
from kgzoo.model.complex import turn
from kgzoo.model.facts import Facts, Qualifiers
from kgzoo.model.groups import in_groups
from kgzoo.model.interfaces import Aggregator, Blueprint, GraphScorer, Scorer
from kgzoo.model.manifolds import geoopt
from kgzoo.model.queries import Queries
from kgzoo.model.reranking import Reason, Reranker
from kgzoo.model.table import ComplexTable, ComputedTable, Table
from kgzoo.model.vector import Vector, inner_products
from kgzoo.ops.distinct import distinct_ids, has_fixed_shapes, size_within
from kgzoo.registry.component import Component, hookimpl
from kgzoo.registry.core_options import (
    AMONG,
    CANDIDATES,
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
from kgzoo.tuning.trials import Tuning
from kgzoo.tuning.tune import tune

__all__ = [
    "AMONG",
    "CANDIDATES",
    "CHOOSERS",
    "DEFAULT_HELD_SHARE",
    "DEFAULT_MATCH_EPSILON",
    "DEFAULT_MEMORY_MB",
    "DEFAULT_TRIALS",
    "FILTERS",
    "MAX_QUALIFIERS",
    "SLOTS",
    "SPLITS",
    "TRUTH_VALUES",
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
    "Metadata",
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
    "Statements",
    "Table",
    "TransportPlan",
    "Tuning",
    "Vector",
    "check",
    "components",
    "configure_allocator",
    "distinct_ids",
    "expand_ranges",
    "extension",
    "free_name",
    "geoopt",
    "has_fixed_shapes",
    "hookimpl",
    "in_groups",
    "inner_products",
    "is_out_of_memory",
    "line_error",
    "load",
    "load_data",
    "mean_squared_distance",
    "node_metadata",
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
    "split_types",
    "train",
    "train_options",
    "tune",
    "turn",
    "uncompressed",
    "unknown",
    "untrained",
    "write_table",
]
