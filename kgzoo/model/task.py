"""The hooks by which a subject, such as links between two graphs, changes training and ranking."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import pandas as pd
import torch
from torch import Tensor

from kgzoo.data.dataset import Dataset
from kgzoo.data.fact_table import FactTable
from kgzoo.data.reading import Reading
from kgzoo.data.rows import Ints
from kgzoo.errors import KgzooError
from kgzoo.registry.settings import Settings

if TYPE_CHECKING:
    from kgzoo.model.model import Model

# Rows of some queries, with the ascending ids that are their candidates. None is all.
Pool = tuple[Tensor | slice, Tensor | None]


class Task:
    """As it stands, this is link prediction in one graph, where every entity is a candidate."""

    component_kind: ClassVar[str] = "task"
    candidates: ClassVar[str | None] = None
    """What the candidates are limited by, as the protocol calls it."""
    baseline: ClassVar[str | None] = None
    """The recipe of an untrained model whose figures are shown beside a run's."""

    def __init__(self, dataset: Dataset, device: torch.device) -> None:
        self.dataset = dataset

    def negative_pools(self, facts: FactTable) -> list[tuple[Tensor, Tensor]]:
        """For an epoch, masks of facts and of entities. When such a fact asks for such an entity,
        those entities are its negatives."""
        return []

    def validation_facts(self, valid: FactTable) -> FactTable:
        """Those that choose the weights."""
        return valid

    def candidate_pools(self, facts: FactTable, answers: Tensor) -> Iterator[Pool]:
        """Which entities each fact's answer is ranked among."""
        yield slice(None), None

    def rank_groups(self, facts: FactTable) -> Mapping[str, Tensor]:
        """Masks of the facts whose heads and tails are summarised apart."""
        return {}

    def roc_auc(self, model: "Model", facts: FactTable) -> float:
        """Of one of those groups."""
        return torch.nan

    def pools_among(self, among: str, given: Tensor) -> Iterator[Pool]:
        """The answers that `--among` allows, for questions with these entities in each row."""
        if among != "all":
            raise needs_two_graphs(f"--among {among}")
        yield slice(None), None

    def read_pairs(
        self, parts: Sequence[Any], reading: Reading, equal_labels: str
    ) -> tuple[Ints, Ints]:
        """The ids of entities that are the same."""
        raise needs_two_graphs("--pairs")

    def matches(self, model: "Model", top: int, epsilon: float) -> pd.DataFrame:
        raise needs_two_graphs("matches")


def task_for(settings: Settings, dataset: Dataset, device: torch.device) -> Task:
    kind: type[Task] = settings.hook("task", "two graphs" if dataset.domains else None) or Task
    return kind(dataset, device)


def needs_two_graphs(purpose: str) -> KgzooError:
    return KgzooError(f"{purpose} needs a run on two domains; this one has a single graph")
