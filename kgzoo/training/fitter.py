"""The hook for what is fitted after training."""

from abc import ABC, abstractmethod
from typing import ClassVar

from kgzoo.data.fact_table import FactTable
from kgzoo.model.model import Model


class Fitter(ABC):
    """Fits the reranker of a model. Its methods are called without gradients."""

    component_kind: ClassVar[str] = "fitter"

    @abstractmethod
    def hold_out(self, train: FactTable) -> tuple[FactTable, FactTable] | None:
        """The facts to train a second scorer on, and those to `fit` on. None fits nothing."""

    @abstractmethod
    def study(self, model: Model, progress: bool) -> None:
        """Shows the reranker the model's own facts. After that it can explain."""

    @abstractmethod
    def fit(self, model: Model, unseen: FactTable, progress: bool) -> None: ...
