"""A scorer under the core's handling of reciprocal relations."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from kgzoo.data.dataset import Dataset
from kgzoo.data.domains import Domains
from kgzoo.data.fact_table import FactTable
from kgzoo.distributed.group import ALONE, ProcessGroup
from kgzoo.distributed.shard import RowExchange, Shard
from kgzoo.errors import KgzooError
from kgzoo.model.facts import Facts
from kgzoo.model.groups import score_groups
from kgzoo.model.interfaces import Blueprint, GraphScorer, Scorer
from kgzoo.model.queries import Queries, open_slot
from kgzoo.model.reranking import Reranker, Reranking
from kgzoo.model.table import Table
from kgzoo.registry.settings import Settings


class Model:
    """The reciprocal of relation `r` has the id `r + sizes.relations`, which users never see."""

    def __init__(
        self,
        settings: Settings,
        dataset: Dataset,
        device: torch.device,
        group: ProcessGroup = ALONE,
        divided: Sequence[str] = (),
    ) -> None:
        """Of the `divided` weights, each of the `group` holds its own entities' rows."""
        self.group, self.sharded = group, divided
        self.holder = group if divided else ALONE
        self.sizes = sizes = dataset.vocabulary.sizes
        self.device = device
        self.train = dataset.splits["train"].to(device)
        self.domains = dataset.domains and dataset.domains.to(device)
        self.dim, self.reciprocal = settings.train.dim, settings.train.reciprocal
        self.scorer_sizes = replace(sizes, relations=sizes.relations * (1 + self.reciprocal))
        aggregator = settings.create("aggregator", self.dim)
        held = replace(self.scorer_sizes, entities=self.holder.share(sizes.entities))
        self.blueprint = Blueprint(
            held, self.dim, aggregator, sizes.relations, self.train, self.domains
        )
        self.scorer: Scorer = settings.create("scorer", self.blueprint).to(device).eval()
        self.reranking: Reranking | None = None
        self._shards: dict[Table, Shard] = {}
        for name, table in self.scorer.named_modules():
            if isinstance(table, Table) and f"{name}.weight" in divided:
                table.shard = self._shards[table] = Shard(group)
        for name, weight in self.scorer.state_dict().items():
            if name not in divided:
                group.copy_from(0, weight)

    def borrow(self, facts: Iterable[Facts]) -> None:
        """Brings these facts' entities from the other processes, which must make this call too."""
        if self.sharded:
            ids = torch.cat([self.train.offsets[:0], *(each.entities() for each in facts)])
            exchange = RowExchange(self.group, ids)
            for table, shard in self._shards.items():
                shard.borrow(exchange, table.weight)

    def rerank_with(self, reranker: Reranker) -> None:
        self.reranking = Reranking(
            reranker.to(self.device).eval(), self.train, self.scorer.entities
        )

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
        if isinstance(self.scorer, GraphScorer):
            self.scorer.read(self.train)

    @torch.no_grad()
    def ignores_qualifiers(self) -> bool:
        """Whether training facts have qualifiers, and the scorer's result has no axis for one."""
        if not len(rows := self.train.widths.nonzero()[:1, 0]):
            return False
        queries = open_slot(self.train, rows, "qualifier", 1, torch.zeros_like(rows))
        self.borrow([queries.facts])
        return self.scorer.score(queries.fill(queries.answers.expand(1, 2))).numel() == 1

    def require_domains(self, purpose: str) -> Domains:
        if self.domains is None:
            raise KgzooError(f"{purpose} needs a run on two domains; this one has a single graph")
        return self.domains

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
