"""Lowers a training's cost on a large graph, wherever the user has not chosen."""

import logging
from collections.abc import Mapping
from typing import Any

from kgzoo.data.dataset import Dataset
from kgzoo.registry.discovery import default_component
from kgzoo.registry.settings import Settings
from kgzoo.training.schedule import MANY_FACTS

log = logging.getLogger(__name__)


def within_budget(
    settings: Settings, dataset: Dataset, given: Mapping[str, Any], is_continued: bool
) -> Settings:
    values = dict(settings.values)
    if len(dataset.splits["train"]) > MANY_FACTS and not is_continued:
        values |= _cheaper_steps(settings, given)
    if settings.uses("reranker") and not _keeps_reranker(settings, dataset, given):
        log.info(f"A graph of this size gets no reranker; --reranker {values['reranker']} adds it.")
        values["reranker"] = "none"
    return Settings(values)


def _cheaper_steps(settings: Settings, given: Mapping[str, Any]) -> Mapping[str, Any]:
    cheaper: Mapping[str, Any] = default_component("recipe", "large graphs").load()
    is_free = given.keys().isdisjoint(["recipe", "sampler", *cheaper])
    takes_groups = settings.component("scorer").load().takes_groups
    return cheaper if is_free and takes_groups and cheaper.keys() <= settings.values.keys() else {}


def _keeps_reranker(settings: Settings, dataset: Dataset, given: Mapping[str, Any]) -> bool:
    is_asked = not given.keys().isdisjoint(["reranker", *vars(settings.options("reranker"))])
    size = dataset.splits["train"], len(dataset.vocabulary.entities)
    return is_asked or settings.component("reranker").load().is_affordable(*size)
