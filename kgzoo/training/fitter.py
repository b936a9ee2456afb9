"""The hook for what is fitted after training."""

from abc import ABC, abstractmethod
from typing import ClassVar

from kgzoo.data.fact_table import FactTable
from kgzoo.model.model import Model


class Fitter(ABC):
    """Fits the reranker of a model. Its methods are called without gradients."""

    component_kind: ClassVar[str] = "fitter"

    @abstractmethod
    def hold_out(
        self, train: FactTable, valid: FactTable | None
    ) -> tuple[FactTable, FactTable] | None:
        """The facts that the scorer learns, and those to `fit` on. None fits nothing.

        Unless the first are `train`, a second scorer is trained on them. `valid` is given only if
        the reranker `cross_fits`.
        """

    @abstractmethod
    def study(self, model: Model, progress: bool) -> None:
        """Shows the reranker the model's own facts. After that it can explain."""

    @abstractmethod
    def fit(self, model: Model, unseen: FactTable, progress: bool) -> None: ...
