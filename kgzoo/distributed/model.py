"""A model that several processes work on, each perhaps holding only a share of the entities."""

from collections.abc import Iterable
from functools import partial

import torch
from torch import Tensor

from kgzoo.data.dataset import Dataset
from kgzoo.distributed.gradients import averaged
from kgzoo.distributed.group import ALONE, ProcessGroup
from kgzoo.distributed.shard import RowExchange, needs_all_entities
from kgzoo.model.facts import Facts
from kgzoo.model.model import Gradients, Model
from kgzoo.model.table import Table
from kgzoo.registry.settings import Settings


def build_model(
    settings: Settings,
    dataset: Dataset,
    device: torch.device,
    group: ProcessGroup,
    whole: bool = False,
) -> Model:
    """Its entities are sharded, unless something has to see them all at once."""
    if group.size == 1:
        return Model(settings, dataset, device)
    whole = whole or bool(dataset.domains) or settings.uses("regularizer")
    whole = whole or settings.component("loss").load().reads_all_entities
    shards = settings.component("scorer").load().shardable and not whole
    return DistributedModel(
        settings, dataset, device, group, shards and group.size <= dataset.vocabulary.sizes.entities
    )


class DistributedModel(Model):
    """Every process must make each of these calls."""

    def __init__(
        self,
        settings: Settings,
        dataset: Dataset,
        device: torch.device,
        group: ProcessGroup,
        shards: bool,
    ) -> None:
        self.group, self.holder = group, group if shards else ALONE
        super().__init__(settings, dataset, device)
        self._build = lambda: DistributedModel(settings, dataset, device, group, shards=False)
        self.sharded = entity_weights(self) if shards else []
        self._shards = [
            table
            for name, table in self.scorer.named_modules()
            if isinstance(table, Table) and f"{name}.weight" in self.sharded
        ]
        self._exchange = RowExchange(group, [table.weight for table in self._shards])
        for index, table in enumerate(self._shards):
            table.select = partial(self._exchange.select, index)
            table.weight.register_hook(_refuse_whole_gradient)
        for name, weight in self.scorer.state_dict().items():
            if name not in self.sharded:
                group.copy_from(0, weight)

    def prepare(self, facts: Iterable[Facts]) -> None:
        """Fetches these facts' entities from the other processes."""
        if self._shards:
            ids = torch.cat([self.train.offsets[:0], *(each.entities() for each in facts)])
            self._exchange.fetch(ids)

    def combine(self, gradients: Gradients) -> Gradients:
        return averaged(gradients, self.scorer, self.group, self._exchange, self._shards)

    @torch.no_grad()
    def whole(self) -> Model:
        if not self.sharded:
            return self
        whole, weights, group = self._build(), self.scorer.state_dict(), self.group
        for name, weight in whole.scorer.state_dict().items():
            if name not in self.sharded:
                weight.copy_(weights[name])
                continue
            group.own(weight).copy_(weights[name])
            for rank in range(group.size):
                group.copy_from(rank, ProcessGroup(rank, group.size).own(weight))
        return whole


def entity_weights(model: Model) -> list[str]:
    return [name for name, axes in model.axes.items() if axes.get(0) == "entities"]


def _refuse_whole_gradient(gradient: Tensor | None) -> None:
    if gradient is not None:
        raise needs_all_entities()
