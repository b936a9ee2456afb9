"""Knowledge-graph embeddings from plugins. These names are the whole public API."""


class _Core:
    def __contains__(self, module: str) -> bool:
        return module.startswith("kgzoo.")


# Most of them need torch, which listing plugins and showing help should not wait for.
__lazy_modules__ = _Core()

from typing import Any as _Any

from kgzoo.allocation import configure_allocator as configure_allocator
from kgzoo.data.dataset import Dataset as Dataset
from kgzoo.data.domains import Domains as Domains
from kgzoo.data.download import Download as Download
from kgzoo.data.fact_table import FactTable as FactTable
from kgzoo.data.fact_table import expand_ranges as expand_ranges
from kgzoo.data.fact_table import first_of_groups as first_of_groups
from kgzoo.data.files import extension as extension
from kgzoo.data.files import line_error as line_error
from kgzoo.data.files import read_bytes as read_bytes
from kgzoo.data.files import read_lines as read_lines
from kgzoo.data.files import read_parquet as read_parquet
from kgzoo.data.files import read_text as read_text
from kgzoo.data.files import uncompressed as uncompressed
from kgzoo.data.loading import load_data as load_data
from kgzoo.data.metadata import Metadata as Metadata
from kgzoo.data.metadata_files import node_metadata as node_metadata
from kgzoo.data.metadata_files import split_types as split_types
from kgzoo.data.numbers import as_number as as_number
from kgzoo.data.numbers import entity_values as entity_values
from kgzoo.data.output import FolderKind as FolderKind
from kgzoo.data.output import free_name as free_name
from kgzoo.data.output import numbered_names as numbered_names
from kgzoo.data.reader import MAX_QUALIFIERS as MAX_QUALIFIERS
from kgzoo.data.reader import Reader as Reader
from kgzoo.data.reader import Statement as Statement
from kgzoo.data.reading import Reading as Reading
from kgzoo.data.reading import SplitFacts as SplitFacts
from kgzoo.data.rows import Rows as Rows
from kgzoo.data.split import split_data as split_data
from kgzoo.data.statements import Statements as Statements
from kgzoo.data.table_files import qualifiers_as_text as qualifiers_as_text
from kgzoo.data.table_files import reason_as_text as reason_as_text
from kgzoo.data.table_files import statement_table as statement_table
from kgzoo.data.table_files import write_table as write_table
from kgzoo.data.truth import TRUTH_VALUES as TRUTH_VALUES
from kgzoo.data.tsv import encode_tsv as encode_tsv
from kgzoo.data.vocabulary import Vocabulary as Vocabulary
from kgzoo.errors import Diverged as Diverged
from kgzoo.errors import FolderInUse as FolderInUse
from kgzoo.errors import KgzooError as KgzooError
from kgzoo.errors import is_out_of_memory as is_out_of_memory
from kgzoo.errors import unknown as unknown
from kgzoo.evaluation.chunks import in_threads as in_threads
from kgzoo.evaluation.metrics import Evaluation as Evaluation
from kgzoo.evaluation.scoring import CandidateScorer as CandidateScorer
from kgzoo.evaluation.scoring import require_finite as require_finite
from kgzoo.evaluation.scoring import score_each as score_each
from kgzoo.model.complex import turn as turn
from kgzoo.model.encoder import Encoder as Encoder
from kgzoo.model.facts import Facts as Facts
from kgzoo.model.facts import Qualifiers as Qualifiers
from kgzoo.model.groups import in_groups as in_groups
from kgzoo.model.interfaces import Aggregator as Aggregator
from kgzoo.model.interfaces import Blueprint as Blueprint
from kgzoo.model.interfaces import GraphScorer as GraphScorer
from kgzoo.model.interfaces import Scorer as Scorer
from kgzoo.model.manifolds import geoopt as geoopt
from kgzoo.model.model import Model as Model
from kgzoo.model.queries import Queries as Queries
from kgzoo.model.queries import open_slot as open_slot
from kgzoo.model.reranking import Reason as Reason
from kgzoo.model.reranking import Reranker as Reranker
from kgzoo.model.table import ComplexTable as ComplexTable
from kgzoo.model.table import ComputedTable as ComputedTable
from kgzoo.model.table import Table as Table
from kgzoo.model.task import Task as Task
from kgzoo.model.vector import Vector as Vector
from kgzoo.model.vector import inner_products as inner_products
from kgzoo.ops.adam import adam_state as adam_state
from kgzoo.ops.adam import adam_step as adam_step
from kgzoo.ops.distinct import distinct_ids as distinct_ids
from kgzoo.ops.distinct import has_fixed_shapes as has_fixed_shapes
from kgzoo.ops.distinct import size_within as size_within
from kgzoo.registry.component import Component as Component
from kgzoo.registry.component import hookimpl as hookimpl
from kgzoo.registry.core_options import COMMAND_OPTIONS as COMMAND_OPTIONS
from kgzoo.registry.core_options import FILTERS as FILTERS
from kgzoo.registry.core_options import SLOTS as SLOTS
from kgzoo.registry.core_options import SPLITS as SPLITS
from kgzoo.registry.discovery import components as components
from kgzoo.registry.discovery import register as register
from kgzoo.registry.options import Option as Option
from kgzoo.registry.options import option as option
from kgzoo.registry.settings import CHOOSERS as CHOOSERS
from kgzoo.registry.settings import read_options as read_options
from kgzoo.registry.settings import train_options as train_options
from kgzoo.runs.callback import Callback as Callback
from kgzoo.runs.comparison import Comparison as Comparison
from kgzoo.runs.comparison import compare as compare
from kgzoo.runs.run import Run as Run
from kgzoo.runs.run import load as load
from kgzoo.runs.train import train as train
from kgzoo.runs.train import untrained as untrained
from kgzoo.testing.checking import check as check
from kgzoo.training.batches import BatchSampler as BatchSampler
from kgzoo.training.batches import TrainingBatch as TrainingBatch
from kgzoo.training.fitter import Fitter as Fitter
from kgzoo.training.interfaces import BatchLoss as BatchLoss
from kgzoo.training.interfaces import Candidates as Candidates
from kgzoo.training.interfaces import DomainRegularizer as DomainRegularizer
from kgzoo.training.interfaces import Loss as Loss
from kgzoo.training.interfaces import Optimizer as Optimizer
from kgzoo.training.interfaces import Penalty as Penalty
from kgzoo.training.interfaces import Sampler as Sampler
from kgzoo.tuning.trials import Tuning as Tuning
from kgzoo.tuning.tune import tune as tune


def __getattr__(name: str) -> _Any:
    """A plugin adds a name as a component of the kind "export"."""
    for each in () if name.startswith("_") else components("export"):
        if each.name == name:
            return each.load()
    raise AttributeError(f"module 'kgzoo' has no attribute {name!r}")
