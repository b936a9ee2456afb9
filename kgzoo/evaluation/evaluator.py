"""One model's evaluation: its ranks, and what is known of their facts."""

import time
from collections.abc import Callable
from typing import Any

import pandas as pd
import torch

from kgzoo.data.dataset import Dataset
from kgzoo.data.fact_table import FactTable
from kgzoo.data.rows import Ints
from kgzoo.evaluation.metrics import LEAKAGE, Evaluation
from kgzoo.model.model import Model


def leakage_of(dataset: Dataset, facts: FactTable) -> "pd.Categorical[Any]":
    """For each fact, whether it was held out, given away by a learned fact, or itself learned."""
    codes = dataset.given_away(facts).long()
    if codes.any():
        codes += facts.isin(dataset.learned)
    return pd.Categorical.from_codes(codes.numpy(), dtype=pd.CategoricalDtype(LEAKAGE))


def measure(
    model: Model,
    dataset: Dataset,
    facts: FactTable,
    rank: Callable[[Model], pd.DataFrame],
    protocol: dict[str, Any],
    leakage: "pd.Categorical[Any]",
) -> Evaluation:
    start = time.perf_counter()
    ranks = rank(model)
    seconds = time.perf_counter() - start
    labels = dataset.vocabulary.relations.names
    ranks["relation"] = [labels[index] for index in ranks["relation"]]
    ranks["leakage"] = leakage[ranks["fact"].to_numpy()]
    areas = {}
    if groups := model.task.rank_groups(facts):
        kinds = torch.stack(list(groups.values())).byte().argmax(0).numpy()[ranks["fact"]]
        ranks["kind"] = pd.Categorical.from_codes(kinds, pd.Index(groups))
        areas = {x: model.task.roc_auc(model, facts[own]) for x, own in groups.items() if own.any()}
    names = dataset.vocabulary.relations.metadata.names
    return Evaluation(
        ranks, protocol, seconds, dataset.count_unseen(facts), areas, relation_names=names
    )


def measure_pairs(
    rank: Callable[[Ints, Ints], Any], firsts: Ints, seconds: Ints, protocol: dict[str, Any]
) -> Evaluation:
    """A pair that the run was given as one entity counts as learned."""
    start = time.perf_counter()
    ranks = pd.DataFrame(
        {"fact": range(len(firsts)), "slot": "matches", "arity": 2, "relation": "same"}
    )
    ranks["rank"] = rank(firsts, seconds)
    ranks["leakage"] = pd.Categorical.from_codes(
        2 * (firsts == seconds), dtype=pd.CategoricalDtype(LEAKAGE)
    )
    counts = ranks["leakage"].value_counts().to_dict()
    protocol = protocol | {
        "filter": "none",
        "candidates": "pairs",
        "split": "pairs",
        "trained_on": "train",
        "held_out": not counts["learned"],
        "facts": counts,
        "slots": ["matches"],
    }
    return Evaluation(ranks, protocol, time.perf_counter() - start, 0)
