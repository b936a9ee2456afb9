"""Which queries each step trains on."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from kgzoo.data.fact_table import FactTable
from kgzoo.model.model import Model
from kgzoo.model.queries import Queries, open_slot
from kgzoo.registry.core_options import SLOTS, TrainOptions

# Facts are scored together, padded, only within these bands of qualifier counts.
_BAND_EDGES = (0, 5, 17, 65)


@dataclass(frozen=True)
class Task:
    """Queries of one slot that are scored together."""

    queries: Queries
    frequency: Tensor
    weight: float


@dataclass(frozen=True)
class Batch:
    triples: Tensor
    tasks: list[Task]


class Curriculum:
    """An epoch is one shuffled pass over the training facts and their reciprocals."""

    def __init__(
        self, model: Model, train: FactTable, options: TrainOptions, batch_size: int
    ) -> None:
        self.model, self.options, self.batch_size = model, options, batch_size
        self.facts = model.with_reciprocals(train)
        self.forward_facts = len(train)
        self.steps = math.ceil(len(self.facts) / batch_size)

    def epoch(self) -> Iterator[Batch]:
        device = self.facts.device
        order = torch.randperm(len(self.facts), device=device)
        edges = torch.arange(self.steps + 1, device=device) * self.batch_size
        # The whole epoch's queries are built at once, so that a step only slices them.
        plans = [
            (task, torch.searchsorted(places, edges).tolist())
            for task, places in self._tasks(order)
        ]
        for step, triples in enumerate(self.facts.triples[order].split(self.batch_size)):
            tasks = [
                Task(task.queries[bounds[step] : bounds[step + 1]], task.frequency, task.weight)
                for task, bounds in plans
                if bounds[step] < bounds[step + 1]
            ]
            yield Batch(triples, tasks)

    def _tasks(self, order: Tensor) -> Iterator[tuple[Task, Tensor]]:
        """The epoch's tasks, each with its queries' places in `order`."""
        widths = self.facts.widths[order]
        position = _draw_below(widths)
        weights = {
            "relation": self.options.relation_weight,
            "qualifier": self.options.qualifier_weight,
        }
        for slot, chosen in self._slots(order, widths).items():
            weight, population = weights.get(slot, 1.0), self._population(slot)
            if not weight or population < 2:
                continue
            for low, high in pairwise([*self._band_edges(slot), torch.inf]):
                band = (widths >= low) & (widths < high)
                places = (chosen & band).nonzero()[:, 0]
                if len(places):
                    width = int(widths[band].max())
                    queries = open_slot(self.facts, order[places], slot, width, position[places])
                    counts = queries.answers[:, 0].bincount(minlength=population)
                    yield Task(queries, counts / len(places), weight), places

    def _slots(self, order: Tensor, widths: Tensor) -> dict[str, Tensor]:
        """For each slot, which facts train it."""
        if self.options.corrupt == "one":
            drawn = _draw_below(3 + widths).clamp(max=SLOTS.index("qualifier"))
            return {slot: drawn == index for index, slot in enumerate(SLOTS)}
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
        if self.options.corrupt == "one" or slot == "relation":
            return list(_BAND_EDGES)
        return sorted([*_BAND_EDGES, 2 if slot == "qualifier" else 1])


def _draw_below(limits: Tensor) -> Tensor:
    return (torch.rand(len(limits), dtype=torch.float64, device=limits.device) * limits).long()
