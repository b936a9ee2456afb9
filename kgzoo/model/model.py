"""A scorer under the core's handling of reciprocal relations."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import torch
from torch import Tensor

from kgzoo.data.dataset import Dataset
from kgzoo.data.fact_table import FactTable
from kgzoo.distributed.group import ALONE
from kgzoo.model.axes import label_axes
from kgzoo.model.facts import Facts
from kgzoo.model.groups import score_groups
from kgzoo.model.interfaces import Blueprint, Scorer
from kgzoo.model.queries import Queries, open_slot
from kgzoo.model.reranking import Reranker, Reranking
from kgzoo.model.table import Sort
from kgzoo.model.task import task_for
from kgzoo.registry.settings import Settings

# By a parameter's index: ids of rows, which may repeat, and a gradient for each.
Gradients = dict[int, list[tuple[Tensor, Tensor]]]


class Model:
    """The reciprocal of relation `r` has the id `r + sizes.relations`, which users never see."""

    group = holder = ALONE
    """The processes that work on it, and those that each hold a part of its `sharded` weights."""
    sharded: Sequence[str] = ()
    is_new: Tensor | None = None
    """If facts with further entities came after training: which ones the scorer has never seen."""

    def __init__(self, settings: Settings, dataset: Dataset, device: torch.device) -> None:
        self._settings = settings
        self.sizes = sizes = dataset.vocabulary.sizes
        self.device, self.task = device, task_for(settings, dataset, device)
        self.train = dataset.splits["train"].to(device)
        self.domains = dataset.domains and dataset.domains.to(device)
        self.dim, self.reciprocal = settings.train.dim, settings.train.reciprocal
        self.scorer_sizes = replace(sizes, relations=sizes.relations * (1 + self.reciprocal))
        held = replace(self.scorer_sizes, entities=self.holder.share(sizes.entities))
        aggregator = settings.create("aggregator", self.dim)
        self.blueprint = Blueprint(
            held,
            self.dim,
            aggregator,
            sizes.relations,
            self.train,
            self.domains,
            dataset.vocabulary,
        )
        self.scorer: Scorer = settings.create("scorer", self.blueprint).to(device).eval()
        self.reranking: Reranking | None = None

    @cached_property
    def axes(self) -> dict[str, dict[int, Sort]]:
        return label_axes(self.scorer, self.blueprint.sizes)

    def prepare(self, facts: Iterable[Facts]) -> None:
        """Comes before these facts are scored."""

    def combine(self, gradients: Gradients) -> Gradients:
        """Comes between the backward pass and the update."""
        return gradients

    def whole(self) -> "Model":
        """With every entity's weights."""
        return self

    def unseen(self) -> Tensor:
        """For each entity, whether training has left it out."""
        if self.reranking:
            return self.reranking.reranker.is_new
        return self.train.entity_mentions()[1].bincount(minlength=self.sizes.entities) == 0

    def with_reranker(self, reranker: Reranker, is_new: Tensor | None = None) -> "Model":
        model, reranker = copy.copy(self), reranker.to(self.device).eval()
        is_new = self.unseen() if is_new is None else is_new
        model.reranking = Reranking(reranker, self.train, self.scorer.entities, is_new)
        return model

    def on_data(self, dataset: Dataset) -> "Model":
        """A copy of the scorer that is given other facts or domains, under the same labels."""
        model = Model(self._settings, dataset, self.device)
        model.load(self.scorer.state_dict())
        return model

    def with_copied_weights(self) -> "Model":
        shared = self._settings, self.train, self.task, self.blueprint.vocabulary
        return copy.deepcopy(self, {id(each): each for each in shared})

    def without_reranker(self) -> "Model":
        plain = copy.copy(self)
        plain.reranking = None
        return plain

    def load(self, weights: Mapping[str, Tensor]) -> None:
        self.scorer.load_state_dict(weights)
        self.refresh()

    @torch.no_grad()
    def refresh(self) -> None:
        """Readies the scorer for questions, after its weights have changed."""
        if self.scorer.reads_graph:
            self.scorer.read(self.train)

    @torch.no_grad()
    def ignores_qualifiers(self) -> bool:
        """Whether training facts have qualifiers, and the scorer's result has no axis for one."""
        if not len(rows := self.train.widths.nonzero()[:1, 0]):
            return False
        queries = open_slot(self.train, rows, "qualifier", 1, torch.zeros_like(rows))
        self.prepare([queries.facts])
        return self.scorer.score(queries.fill(queries.answers.expand(1, 2))).numel() == 1

    def population(self, slot: str) -> int:
        """How many candidates there are for a slot."""
        return self.sizes.relations if slot == "relation" else self.sizes.entities

    def orient(self, queries: Queries) -> Queries:
        """The queries as the scorer is asked them: a head is the tail of the reciprocal."""
        if not (self.reciprocal and queries.slot == "head"):
            return queries
        facts = queries.facts
        inverse = facts.relation + self.sizes.relations
        return Queries("tail", Facts(facts.tail, inverse, facts.head, facts.qualifiers))

    def with_reciprocals(self, facts: FactTable) -> FactTable:
        """`facts`, followed by their reciprocals if those are learned."""
        if not self.reciprocal:
            return facts
        inverse = facts.triples.flip(1) + facts.triples.new_tensor([0, self.sizes.relations, 0])
        return FactTable.concat([facts, replace(facts, triples=inverse)])

    def score(self, queries: Queries, candidates: Tensor) -> Tensor:
        """`[B, C]`: each query with each candidate in its open slot."""
        if 1 < len(candidates) < len(queries):
            at_once = self.scorer.takes_groups and self.blueprint.aggregator.takes_groups
            return score_groups(self.scorer.score, queries, candidates, at_once)
        scores = self.scorer.score(queries.fill(candidates))
        shape = (len(queries), candidates.shape[1])
        return scores if scores.shape == shape else scores.expand(shape)
