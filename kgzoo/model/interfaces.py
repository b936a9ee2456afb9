"""What a scorer and an aggregator must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from torch import Tensor, nn

from kgzoo.data.domains import Domains
from kgzoo.data.fact_table import FactTable
from kgzoo.data.vocabulary import Sizes, Vocabulary
from kgzoo.model.encoder import Encoder
from kgzoo.model.facts import Facts, Qualifiers
from kgzoo.model.table import Sort
from kgzoo.model.vector import Vector


class Aggregator(nn.Module, ABC):
    """Folds a fact's qualifiers into its head and tail."""

    component_kind: ClassVar[str] = "aggregator"
    takes_groups: ClassVar[bool] = False
    """As a scorer's."""

    def __init__(self, options: Any, dim: int) -> None:
        super().__init__()
        self.options = options
        self.dim = dim

    @property
    def width(self) -> int:
        """The length of the vectors that `combine` returns."""
        return self.dim

    @abstractmethod
    def pool(self, vectors: Sequence[Tensor], present: Sequence[Tensor]) -> Vector:
        """One vector for each fact, zero for a fact without qualifiers.

        There is one entry for each block of qualifiers: `[B or 1, C or 1, Q, dim]` in `vectors`,
        and the mask `[B, 1, Q, 1]` in `present`.
        """

    @abstractmethod
    def combine(self, entities: Sequence[Vector], pooled: Vector | None) -> Sequence[Vector]:
        """Each of `entities` joined with `pooled`, which is None if no fact has qualifiers."""

    def forward(
        self, facts: Facts, embed: Callable[[Qualifiers], Tensor], *entities: Tensor
    ) -> Sequence[Vector]:
        """`entities`, each joined with the pool of the qualifiers' vectors that `embed` gives."""
        pooled = None
        if blocks := facts.qualifiers:
            pooled = self.pool(
                [embed(each) for each in blocks], [each.present[..., None] for each in blocks]
            )
        return self.combine([Vector(entity) for entity in entities], pooled)


@dataclass(frozen=True)
class Blueprint:
    """What a scorer is built for. `sizes.relations` includes the reciprocals, if any."""

    sizes: Sizes
    dim: int
    aggregator: Aggregator
    base_relations: int
    """The number of relations without reciprocals."""
    train: FactTable
    """The training facts, without reciprocals, on the model's device."""
    domains: Domains | None
    vocabulary: Vocabulary
    """The labels, with their names, descriptions and types."""


class Scorer(nn.Module, ABC):
    """A model of facts. Its constructor takes its options and a `Blueprint`."""

    component_kind: ClassVar[str] = "scorer"
    entities: Encoder
    """The entities' vectors, which domain regularizers act on."""
    reads_qualifiers: ClassVar[bool] = True
    """If not, training on facts with qualifiers is refused."""
    is_bilinear: ClassVar[bool] = False
    """True if heads or tails are scored by about one matrix product; they get larger tiles."""
    traceable: ClassVar[bool] = True
    """False if shapes inside `score` depend on the ids' values, so that it cannot be compiled."""
    takes_groups: ClassVar[bool] = False
    """True if `score` counts axes from the end, so that ids may have a leading axis of groups."""
    is_factorised: ClassVar[bool] = False
    """True if scoring heads or tails makes no vector for each score, so that tiles can be large."""
    shardable: ClassVar[bool] = False
    """True if all that it has for each entity is in `Table`s, which it only ever calls. Several
    processes can then each hold a part of those."""
    axes: ClassVar[Mapping[str, Mapping[int, Sort]]] = {}
    """The axes that run over labels, besides the rows of its `Table`s: by a pattern for the
    weights' names, then by the axis's number."""

    @property
    def reads_graph(self) -> bool:
        return any(each.reads_graph for each in self.modules() if isinstance(each, Encoder))

    def read(self, facts: FactTable) -> None:
        """Shows its encoders the facts that they may compute from."""
        for each in self.modules():
            if isinstance(each, Encoder):
                each.read(facts)

    @abstractmethod
    def score(self, facts: Facts) -> Tensor:
        """Plausibility, higher being better, broadcastable to `[B, C]`."""


class GraphScorer(Scorer):
    """A scorer that computes entities' vectors from the facts around them.

    The trainer never lets it `read` the facts that a step is about to predict.
    """

    reads_graph = True

    @abstractmethod
    def read(self, facts: FactTable) -> None:
        """Computes what `score` needs. Gradients flow through it in training."""
