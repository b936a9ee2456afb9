"""Which queries each step trains on."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import torch
from torch import Tensor

from kgzoo.data.domains import BOTH, FIRST, SECOND
from kgzoo.data.fact_table import FactTable
from kgzoo.errors import KgzooError
from kgzoo.model.model import Model
from kgzoo.model.queries import Queries, open_slot
from kgzoo.registry.core_options import SLOTS, TrainOptions

# Facts are scored together, padded, only within these bands of qualifier counts.
_BAND_EDGES = (0, 5, 17, 65)

# Masks of facts and of entities: when such a fact asks for such an entity, the rest are its rivals.
Pools = list[tuple[Tensor, Tensor]]


@dataclass(frozen=True)
class Task:
    """Queries of one slot that are scored together."""

    queries: Queries
    frequency: Tensor
    weight: float
    fact_weights: Tensor | None = None
    """One for each query, if the user's facts have weights."""


@dataclass(frozen=True)
class Batch:
    triples: Tensor
    tasks: list[Task]
    visible: FactTable | None = None
    """The facts that a `GraphScorer` may read in this step."""


class Curriculum:
    """An epoch is one shuffled pass over the training facts and their reciprocals."""

    def __init__(self, model: Model, options: TrainOptions, batch_size: int) -> None:
        self.model, self.options, self.batch_size = model, options, batch_size
        self.facts = model.with_reciprocals(model.train)
        self.forward_facts = len(model.train)
        weights = self.facts.weights
        if weights is not None and not weights.any():
            raise KgzooError("every training fact has the weight 0")
        # With a mean of 1, the weights' unit changes nothing.
        self._weights = None if weights is None else (weights / weights.double().mean()).float()
        self.steps = math.ceil(len(self.facts) / batch_size)

    def epoch(self) -> Iterator[Batch]:
        """Several processes each train on their own facts, and on their share of a batch."""
        team, count = self.model.team, len(self.facts)
        order = torch.randperm(team.share(count), device=self.facts.device) * team.size + team.rank
        edges = [team.share(edge) for edge in range(self.batch_size, count, self.batch_size)]
        return self._batches(order.tensor_split(edges), self._domain_pools())

    def _batches(self, steps: Sequence[Tensor], pools: Pools) -> Iterator[Batch]:
        """A batch for each of `steps`, which are rows of the facts."""
        order, sizes = torch.cat(list(steps)), list(map(len, steps))
        edges = order.new_tensor([0, *accumulate(sizes)])
        # The whole epoch's queries are built at once, so that a step only slices them.
        plans = [
            (task, order[places], torch.searchsorted(places, edges).tolist())
            for whole, places in self._tasks(order)
            for task, places in self._by_pool(whole, places, order, pools)
        ]
        for step, triples in enumerate(self.facts.triples.index_select(0, order).split(sizes)):
            tasks = [
                self._part(task, rows, slice(bounds[step], bounds[step + 1]))
                for task, rows, bounds in plans
                if bounds[step] < bounds[step + 1]
            ]
            yield Batch(triples, tasks)

    def _part(self, task: Task, rows: Tensor, own: slice) -> Task:
        weights = None if self._weights is None else self._weights[rows[own]]
        return Task(task.queries[own], task.frequency, task.weight, weights)

    def _domain_pools(self) -> Pools:
        """A fact between shared entities trains in one domain, drawn anew in each epoch."""
        if (domains := self.model.domains) is None:
            return []
        within = domains.of_facts(self.facts)
        within = within.where(within != BOTH, torch.randint_like(within, FIRST, BOTH))
        return [(within == domain, domains.membership & domain != 0) for domain in (FIRST, SECOND)]

    def _by_pool(
        self, task: Task, places: Tensor, order: Tensor, pools: Pools
    ) -> Iterator[tuple[Task, Tensor]]:
        queries = task.queries
        if not pools or queries.slot == "relation":
            yield task, places
            return
        rows, answers = order[places], queries.answers[:, 0]
        for facts, entities in pools:
            mine = (facts[rows] & entities[answers]).nonzero()[:, 0]
            if len(mine) and len(pool := entities.nonzero()[:, 0]) > 1:
                pooled = replace(queries[mine], pool=pool)
                yield _task(pooled, len(task.frequency), task.weight), places[mine]

    def _tasks(self, order: Tensor) -> Iterator[tuple[Task, Tensor]]:
        """The epoch's tasks, each with its queries' places in `order`."""
        widths = self.facts.widths[order]
        position = _draw_below(widths)
        weights = {
            "relation": self.options.relation_weight,
            "qualifier": self.options.qualifier_weight,
        }
        trained = {slot: weight for slot in SLOTS if (weight := weights.get(slot, 1.0))}
        for slot, chosen in self._slots(order, widths, list(trained)).items():
            if slot not in trained or (population := self._population(slot)) < 2:
                continue
            for low, high in pairwise([*self._band_edges(slot), torch.inf]):
                band = (widths >= low) & (widths < high)
                places = (chosen & band).nonzero()[:, 0]
                if len(places):
                    width = int(widths[band].max())
                    queries = open_slot(self.facts, order[places], slot, width, position[places])
                    yield _task(queries, population, trained[slot]), places

    def _slots(self, order: Tensor, widths: Tensor, trained: list[str]) -> dict[str, Tensor]:
        """For each slot, which facts train it."""
        if self.options.corrupt == "one":
            main = len(trained) - ("qualifier" in trained)
            drawn = _draw_below(main + widths * ("qualifier" in trained)).clamp(max=main)
            return {slot: drawn == index for index, slot in enumerate(trained)}
        # Reciprocals are only ever asked for their tails.
        forward = order < self.forward_facts
        return {
            "head": forward & (not self.model.reciprocal),
            "tail": torch.ones_like(forward),
            "relation": forward,
            "qualifier": forward & (widths > 0),
        }

    def _population(self, slot: str) -> int:
        if slot == "relation" and self.options.corrupt == "one":
            return self.model.scorer_sizes.relations
        return self.model.population(slot)

    def _band_edges(self, slot: str) -> list[int]:
        # Queries without a fixed qualifier are much cheaper. In large batches that repays a call.
        if self.options.corrupt == "one":
            return list(_BAND_EDGES)
        return sorted([*_BAND_EDGES, 2 if slot == "qualifier" else 1])


def _task(queries: Queries, population: int, weight: float) -> Task:
    counts = queries.answers[:, 0].bincount(minlength=population)
    return Task(queries, counts / len(queries), weight)


def _draw_below(limits: Tensor) -> Tensor:
    return (torch.rand(len(limits), dtype=torch.float64, device=limits.device) * limits).long()
