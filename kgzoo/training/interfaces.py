"""What samplers, losses, penalties, optimisers and domain regularizers must do."""

__lazy_modules__ = ["kgzoo.model.manifolds"]

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from torch import Tensor

from kgzoo.data.dataset import Dataset
from kgzoo.data.entity_types import EntityTypes
from kgzoo.data.fact_table import FactTable
from kgzoo.model.encoder import Encoder
from kgzoo.model.facts import Facts
from kgzoo.model.interfaces import Scorer
from kgzoo.model.manifolds import geoopt
from kgzoo.model.queries import Queries
from kgzoo.training.state import Stateful


@dataclass(frozen=True)
class Candidates:
    """Ids to score for B queries: each query's answer among its negatives."""

    ids: Tensor
    """`[1, C]` if the queries share them, `[G, C]` if those `in_groups` do, else `[B, C]`."""
    answer: Tensor
    """`[B, 1]`: the column of each query's answer, which counts in no other column."""
    weight: Tensor
    """`[C]`: how many of all possible negatives a column stands for. For groups it is `[B, C]`,
    and 0 where a column repeats another."""

    def of_answer(self, values: Tensor) -> Tensor:
        """`[B]`: the answers' entries in `values` of shape `[B, C]`."""
        return values.gather(1, self.answer).squeeze(1)

    def negative_count(self) -> Tensor:
        """`[B]`: how many negatives the sample stands for."""
        return self.weight.sum(-1) - self._answers_weight()

    def rival_sum(self, values: Tensor) -> Tensor:
        """`[B]`: an estimate of the sum of `values` over all possible negatives."""
        weight = self.weight.to(values.dtype)
        total = values @ weight if weight.dim() == 1 else (values * weight).sum(1)
        return total - self.of_answer(values) * self._answers_weight()

    def rival_mean(self, values: Tensor) -> Tensor:
        """`[B]`: the same for their mean."""
        return self.rival_sum(values) / self.negative_count().clamp(min=1)

    def _answers_weight(self) -> Tensor:
        return self.of_answer(self.weight.expand(len(self.answer), -1))


class Sampler(Stateful, ABC):
    """Draws negatives with torch's global generator, on the queries' device."""

    component_kind: ClassVar[str] = "sampler"
    is_per_query: ClassVar[bool] = False
    """True if each query gets negatives of its own. Such steps repay compiling on a CPU too."""
    needs_types: ClassVar[bool] = False
    types: EntityTypes
    """Set before `prepare` if it `needs_types`. They are on the CPU."""

    def __init__(self, options: Any, train: FactTable) -> None:
        self.options = options
        self.train = train

    @abstractmethod
    def sample(self, queries: Queries, frequency: Tensor) -> Candidates:
        """`frequency` has an entry for each possible id: the share of such queries it answers."""

    def prepare(self, facts: FactTable) -> None:
        """Called once before sampling, with the training facts and any reciprocals."""

    def importance(self, queries: Queries) -> Tensor | float:
        """What each query's loss counts for: a number, or `[B]`."""
        return 1.0


class Loss(Stateful, ABC):
    component_kind: ClassVar[str] = "loss"
    reads_all_entities: ClassVar[bool] = False
    traceable: ClassVar[bool] = True

    def __init__(self, options: Any, train: FactTable) -> None:
        self.options = options
        self.train = train

    @abstractmethod
    def __call__(self, scores: Tensor, candidates: Candidates, slot: str) -> Tensor:
        """`[B]`: each query's loss, from its `[B, C]` scores for the open `slot`."""


class BatchLoss(Stateful, ABC):
    """A loss that needs no negatives, in place of a `Loss`."""

    component_kind: ClassVar[str] = "loss"
    reads_all_entities: ClassVar[bool] = True
    """If so, several processes do not divide the entities among them."""

    def __init__(self, options: Any, train: FactTable) -> None:
        self.options = options
        self.train = train

    @abstractmethod
    def __call__(self, scorer: Scorer, facts: Facts, share: float) -> Tensor:
        """The summed loss of a batch's main triples, which are this `share` of an epoch."""


class Penalty(Stateful, ABC):
    """A term of the loss on the weights that a batch's facts use."""

    component_kind: ClassVar[str] = "penalty"

    def __init__(self, options: Any) -> None:
        self.options = options

    @abstractmethod
    def __call__(self, scorer: Scorer, facts: Facts) -> Tensor:
        """The sum over a batch's main triples, each `[B, 1]`."""


class Optimizer(Stateful, ABC):
    """Updates one parameter, seen as a matrix, and only in the rows that a step touched."""

    component_kind: ClassVar[str] = "optimizer"
    moves_all_rows: ClassVar[bool] = False
    """If true, `step` is given every row, with a zero gradient for the untouched ones."""
    rests_at_zero: ClassVar[bool] = False
    """If true, a zero gradient changes nothing, so `step` may get untouched rows too."""
    sweep_ratio: ClassVar[float] = 1
    """It then gets all rows of a table that has at most this many for each that was looked up."""

    def __init__(self, options: Any, weight: Tensor, manifold: geoopt.Manifold | None) -> None:
        self.options = options
        self.weight = weight
        self.manifold = manifold

    @abstractmethod
    def step(self, rows: Tensor, gradient: Tensor) -> None:
        """`rows` are distinct, and in order if they are all.

        `gradient` is theirs, as stored, and may be overwritten. A `traceable` optimiser may get a
        row several times, each with its whole gradient.
        """

    def state_dict(self) -> dict[str, Any]:
        return {name: value for name, value in super().state_dict().items() if name != "weight"}


class DomainRegularizer(Stateful, ABC):
    """A term of the loss on the entities' vectors, whichever scorer they belong to."""

    component_kind: ClassVar[str] = "regularizer"

    def __init__(self, options: Any, entities: Encoder, dataset: Dataset) -> None:
        self.options = options
        self.entities = entities
        self.dataset = dataset

    @abstractmethod
    def penalty(self, ids: Tensor) -> Tensor:
        """A scalar added to a step's loss. `ids` are the heads and tails in its batch."""

    def end_epoch(self) -> Mapping[str, float] | None:
        """Refreshes any state, without gradients. Figures returned go into the run's history."""
