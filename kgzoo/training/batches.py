"""Which queries each step trains on."""

import copy
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import ClassVar

import torch
from torch import Tensor

from kgzoo.data.fact_table import FactTable
from kgzoo.distributed.group import ALONE
from kgzoo.errors import KgzooError
from kgzoo.model.model import Model
from kgzoo.model.queries import Queries, open_slot
from kgzoo.ops.device import seeded
from kgzoo.registry.core_options import SLOTS, TrainOptions

# Facts are scored together, padded, only within these classes of their numbers of qualifiers.
_SIZE_CLASSES = (0, 5, 17, 65)
# Where an epoch's number of queries is random, there is room for so many standard deviations more.
_SPARE_DEVIATIONS = 6
# A part of an epoch has about so many facts. Neighbouring facts are dealt to the parts in blocks.
_FACTS_AT_ONCE, _BLOCK = 2**20, 128

Pools = list[tuple[Tensor, Tensor]]  # see `Task.negative_pools`


@dataclass(frozen=True)
class QueryBatch:
    """Queries of one slot, size class and pool of candidates, which are scored together."""

    queries: Queries
    weights: Tensor
    """What each query's loss counts for. It is 0 for padding."""
    frequency: Tensor
    """For each possible id, the share of an epoch's such queries that it answers."""

    def __getitem__(self, rows: slice | Tensor) -> "QueryBatch":
        return QueryBatch(self.queries[rows], self.weights[rows], self.frequency)

    def map(self, change: Callable[[Tensor], Tensor]) -> "QueryBatch":
        slot, pool = self.queries.slot, self.queries.pool
        queries = Queries(
            slot, self.queries.facts.map(change), None if pool is None else change(pool)
        )
        return QueryBatch(queries, change(self.weights), change(self.frequency))


@dataclass(frozen=True)
class TrainingBatch:
    triples: Tensor
    """The step's main triples, for the terms of the loss that need no negatives."""
    parts: list[QueryBatch]
    visible: FactTable | None = None
    """The facts that a scorer may read in this step."""

    def map(self, change: Callable[[Tensor], Tensor]) -> "TrainingBatch":
        return TrainingBatch(change(self.triples), [part.map(change) for part in self.parts])


class BatchSampler:
    """An epoch is one shuffled pass over the training facts and their reciprocals.

    Its queries are built at once, by kind, and each step takes an equal slice of each kind. A large
    graph goes through in parts, each of which is then `facts` to a copy of the sampler.
    """

    component_kind: ClassVar[str] = "batches"

    def __init__(self, model: Model, options: TrainOptions, batch_size: int) -> None:
        self.model, self.options, self.batch_size = model, options, batch_size
        self._train, self._group, count = model.train, model.group, len(model.train)
        self.steps = math.ceil(count * (1 + model.reciprocal) / batch_size)
        self._parts = min(self.steps, math.ceil(count * (1 + model.reciprocal) / _FACTS_AT_ONCE))
        # With a mean of 1, the weights' unit changes nothing.
        weights = model.train.weights
        self._mean_weight = 1.0 if weights is None else float(weights.mean(dtype=torch.float64))
        if not self._mean_weight:
            raise KgzooError("every training fact has the weight 0")

    @cached_property
    def facts(self) -> FactTable:
        """With their reciprocals, which come after the `forward_facts`."""
        return self.model.with_reciprocals(self._train)

    @property
    def forward_facts(self) -> int:
        return len(self._train)

    def order(self) -> Tensor:
        """The rows of `facts` for an epoch. Several processes each train on their own."""
        rows = self._group.own(torch.arange(len(self.facts), device=self.facts.device))
        return rows[torch.randperm(len(rows), device=rows.device)]

    def epoch(self, sizes: dict[str, int] | None = None) -> Iterator[TrainingBatch]:
        """With `sizes`, every batch is padded to one shape. It gains the size of each new kind."""
        return self._in_parts(sizes) if self._parts > 1 else self._at_once(sizes)

    def _in_parts(self, sizes: dict[str, int] | None) -> Iterator[TrainingBatch]:
        """A process reads only its own blocks of facts, which lie together on the disk."""
        train, device = self._train, self._train.device
        blocks = self._group.own(torch.arange(math.ceil(len(train) / _BLOCK), device=device))
        blocks = blocks[torch.randperm(len(blocks), device=device)]
        # Drawn now, so that a resumed epoch has the same parts.
        seeds = torch.randint(2**62, (self._parts,), device="cpu").tolist()
        for seed, steps in zip(seeds, pairwise(_even_edges(self.steps, self._parts)), strict=True):
            first, end = (len(blocks) * _BLOCK * step // self.steps for step in steps)
            places = torch.arange(first, end, device=device)
            rows = blocks[places // _BLOCK] * _BLOCK + places % _BLOCK
            part = copy.copy(self)
            part._train, part._group = train[rows[rows < len(train)]], ALONE
            part.facts, part.steps = self.model.with_reciprocals(part._train), steps[1] - steps[0]
            with seeded(seed, device):
                batches = part._at_once(sizes)
            yield from batches

    def _at_once(self, sizes: dict[str, int] | None) -> Iterator[TrainingBatch]:
        order, steps = self.order(), self.steps
        triples, plans = self.facts.triples.index_select(0, order), []
        pools = self.model.task.negative_pools(self.facts)
        for kind, whole, _ in self.queries(order, pools, sizes is not None):
            whole.weights.mul_(steps / len(order))
            if sizes is not None:
                whole = _padded(
                    whole, steps, sizes.setdefault(kind, self._size(len(whole.queries), pools))
                )
            plans.append((whole, _even_edges(len(whole.queries), steps)))
        if sizes is not None:
            triples = torch.cat([triples, triples[: -len(triples) % steps]])
        return self.sliced(triples, _even_edges(len(triples), steps), plans)

    def _size(self, queries: int, pools: Pools) -> int:
        is_random = (
            self.options.corrupt == "one"
            or bool(pools)
            or (self._parts > 1 and len(self.facts.qualifiers) > 0)
        )
        return math.ceil(
            (queries + is_random * _SPARE_DEVIATIONS * math.sqrt(queries)) / self.steps
        )

    @staticmethod
    def sliced(
        triples: Tensor, edges: Sequence[int], plans: Sequence[tuple[QueryBatch, Sequence[int]]]
    ) -> Iterator[TrainingBatch]:
        """The triples and each kind of query come with the `edges` at which their steps begin."""
        for step, (first, end) in enumerate(pairwise(edges)):
            parts = [x[own[step] : own[step + 1]] for x, own in plans if own[step] < own[step + 1]]
            yield TrainingBatch(triples[first:end], parts)

    def queries(
        self, order: Tensor, pools: Pools, keeps_empty: bool = False
    ) -> Iterator[tuple[str, QueryBatch, Tensor]]:
        """Each kind of query of the facts in `order`: its name, its queries and their places."""
        widths = self.facts.widths[order]
        position = _draw_below(widths)
        weights = {
            "relation": self.options.relation_weight,
            "qualifier": self.options.qualifier_weight,
        }
        trained = {slot: weight for slot in SLOTS if (weight := weights.get(slot, 1.0))}
        for slot, is_asked in self._slots(order, widths, list(trained)).items():
            if slot not in trained or (population := self._population(slot)) < 2:
                continue
            for low, high in pairwise([*self._size_classes(slot), torch.inf]):
                fits = (widths >= max(low, slot == "qualifier")) & (widths < high)
                places = (is_asked & fits).nonzero()[:, 0]
                if not len(places) and keeps_empty and self.options.corrupt == "one":
                    places = fits.nonzero()[:1, 0]
                if not len(places):
                    continue
                rows = order[places]
                queries = open_slot(
                    self.facts, rows, slot, int(widths[fits].max()), position[places]
                )
                own = is_asked[places].float() * trained[slot]
                if self.facts.weights is not None:
                    own *= (self.facts.weights[rows].double() / self._mean_weight).float()
                for number, (mine, pool) in enumerate(_by_pool(queries, rows, pools)):
                    part = replace(queries[mine], pool=pool)
                    frequency = part.answers[:, 0].bincount(minlength=population) / len(part)
                    yield (
                        f"{slot} {low} {number}",
                        QueryBatch(part, own[mine], frequency),
                        places[mine],
                    )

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

    def _size_classes(self, slot: str) -> list[int]:
        # Queries without a fixed qualifier are much cheaper. In large batches that repays a call.
        if self.options.corrupt == "one":
            return list(_SIZE_CLASSES)
        return sorted([*_SIZE_CLASSES, 2 if slot == "qualifier" else 1])


def _by_pool(
    queries: Queries, rows: Tensor, pools: Pools
) -> Iterator[tuple[Tensor | slice, Tensor | None]]:
    """Places among the `queries`, each part with the ids that its negatives come from."""
    if not pools or queries.slot == "relation":
        yield slice(None), None
        return
    for facts, entities in pools:
        mine = (facts[rows] & entities[queries.answers[:, 0]]).nonzero()[:, 0]
        if len(mine) and len(pool := entities.nonzero()[:, 0]) > 1:
            yield mine, pool


def _even_edges(count: int, steps: int) -> list[int]:
    return [-(-count * step // steps) for step in range(steps + 1)]


def _padded(whole: QueryBatch, steps: int, size: int) -> QueryBatch:
    """`size` queries for each step, or more if they do not fit. The added ones are repeats."""
    count = len(whole.queries)
    edges = whole.queries.answers.new_tensor(_even_edges(count, steps))
    rows = edges[:-1, None] + torch.arange(max(size, math.ceil(count / steps)), device=edges.device)
    padded = whole[rows.flatten() % count]
    padded.weights.mul_((rows < edges[1:, None]).flatten())
    return padded


def _draw_below(limits: Tensor) -> Tensor:
    return (torch.rand(len(limits), dtype=torch.float64, device=limits.device) * limits).long()
