"""Which weights several processes divide among them, and how they become whole again."""

import torch

from kgzoo.data.dataset import Dataset
from kgzoo.distributed.group import ProcessGroup
from kgzoo.model.axes import Axis, label_axes, tiny_scorer
from kgzoo.model.interfaces import GraphScorer
from kgzoo.model.model import Model
from kgzoo.model.table import Table
from kgzoo.registry.settings import Settings

_BY_ROW = {0: Axis("entities", 1)}


def entity_tables(settings: Settings) -> list[str]:
    """The weights that run over entities, if each is a `Table` with a row for each; else none."""
    scorer = tiny_scorer(settings)
    tables = {f"{name}.weight" for name, each in scorer.named_modules() if isinstance(each, Table)}
    found = {
        name: axes
        for name, axes in label_axes(settings).items()
        if any(axis.sort == "entities" for axis in axes.values())
    }
    are_rows = all(name in tables and axes == _BY_ROW for name, axes in found.items())
    return list(found) if are_rows and not isinstance(scorer, GraphScorer) else []


def build_model(
    settings: Settings,
    dataset: Dataset,
    device: torch.device,
    group: ProcessGroup,
    whole: bool = False,
) -> Model:
    """Its entities are divided, unless something has to see them all at once."""
    whole = whole or bool(dataset.domains) or settings.uses("regularizer")
    divides = not whole and 1 < group.size <= dataset.vocabulary.sizes.entities
    divides = divides and not settings.component("loss").load().reads_all_entities
    return Model(settings, dataset, device, group, entity_tables(settings) if divides else ())


@torch.no_grad()
def gathered(model: Model, settings: Settings, dataset: Dataset) -> Model:
    if not model.sharded:
        return model
    group, weights = model.group, model.scorer.state_dict()
    whole = Model(settings, dataset, model.device, group)
    for name, weight in whole.scorer.state_dict().items():
        if name not in model.sharded:
            weight.copy_(weights[name])
            continue
        group.own(weight).copy_(weights[name])
        for rank in range(group.size):
            group.copy_from(rank, ProcessGroup(rank, group.size).own(weight))
    return whole
