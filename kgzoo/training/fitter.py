"""The hook for what is fitted after training."""

from abc import ABC, abstractmethod
from typing import ClassVar

from kgzoo.data.dataset import Dataset
from kgzoo.data.fact_table import FactTable
from kgzoo.model.model import Model
from kgzoo.registry.settings import Settings


class Fitter(ABC):
    """Fits the reranker of a model. Its methods are called without gradients."""

    component_kind: ClassVar[str] = "fitter"

    @abstractmethod
    def hold_out(
        self, dataset: Dataset, valid: FactTable | None
    ) -> tuple[Dataset, FactTable] | None:
        """The data that the scorer knows, and the facts to `fit` on. None fits nothing.

        Unless the first is `dataset`, a second scorer is trained on it. `valid` is given only if
        the reranker `cross_fits`.
        """

    @abstractmethod
    def study(self, model: Model, progress: bool) -> None:
        """Shows the reranker the model's own facts. After that it can explain."""

    @abstractmethod
    def fit(self, model: Model, unseen: FactTable, progress: bool) -> None: ...


def fitter_for(settings: Settings) -> Fitter:
    fitter: Fitter = settings.hook("fitter", settings.component("reranker").load().purpose)()
    return fitter
