"""What stands before a scorer's formula: the way from ids to vectors."""

__lazy_modules__ = ["kgzoo.model.manifolds"]

from abc import ABC, abstractmethod
from typing import ClassVar

from torch import Tensor, nn

from kgzoo.data.fact_table import FactTable
from kgzoo.model.manifolds import geoopt


class Encoder(nn.Module, ABC):
    """Looks vectors up, as a `Table` does, or computes them from text or from the graph."""

    reads_graph: ClassVar[bool] = False

    def __init__(self, manifold: geoopt.Manifold | None = None) -> None:
        """With a `manifold`, a vector is a point's tangent vector at the origin."""
        super().__init__()
        self.manifold = manifold

    @abstractmethod
    def forward(self, ids: Tensor) -> Tensor:
        """The shape of `ids`, then the shape of a vector."""

    def read(self, facts: FactTable) -> None:
        """If it `reads_graph`: takes the facts to compute from, before each step and any question.

        A step's facts are never among them. Gradients flow through it in training.
        """
