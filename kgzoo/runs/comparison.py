"""Runs side by side: the settings that differ, and metrics with a paired confidence interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from kgzoo.data.dataset import Dataset
from kgzoo.data.source import Source
from kgzoo.errors import KgzooError
from kgzoo.runs.run import Run, load

_CONFIDENCE = 0.95
_PROTOCOL = {
    "candidates": "rank among different candidates",
    "trained_on": "were trained on different splits",
    "facts": "have learned or were given away different numbers of these facts",
}


@dataclass(frozen=True)
class Comparison:
    settings: pd.DataFrame
    """A row for each setting that differs, and a column for each run."""
    metrics: pd.DataFrame
    """Each run's `value`, and its `difference` from the first run's with a `low` and a `high`."""
    protocol: dict[str, Any]
    caveats: list[str]
    """The ways in which the runs were not measured alike."""


def compare(
    *runs: Run | str | PathLike[str],
    data: Source | None = None,
    split: str = "test",
    slots: str | Sequence[str] = "head,tail",
    filter: str = "fact",
    device: str = "auto",
) -> Comparison:
    """Ranks the same facts with each run: a split that they all have, or one of `data`."""
    if len(runs) < 2:
        raise KgzooError("give at least two runs to compare")
    loaded = [run if isinstance(run, Run) else load(run, device=device) for run in runs]
    names = [str(run.path or f"run {number}") for number, run in enumerate(loaded, 1)]
    names = [f"{x} ({number})" if names.count(x) > 1 else x for number, x in enumerate(names, 1)]
    # Each run has ids and an order of its own, so facts are paired by their labels.
    own = [_labels(run.dataset, split) for run in loaded] if data is None else []
    for name, facts in zip(names[1:], own[1:], strict=False):
        if facts and own[0] and sorted(facts) != sorted(own[0]):
            raise KgzooError(
                f"{names[0]} and {name} have different {split} facts, "
                f"{len(set(facts) & set(own[0])):,} of them in common; train both on the folder "
                "of one data split, or give --data"
            )
    results = [
        x.evaluate(data, split=split, slots=slots, filter=filter, control=False) for x in loaded
    ]
    orders: list[Any] = [sorted(range(len(facts)), key=facts.__getitem__) for facts in own]
    orders = orders or [slice(None)] * len(runs)
    count = len(own[0]) if own else int(results[0].ranks["fact"].max()) + 1
    sums = [
        _sums_by_fact(x.ranks, count).iloc[order] for x, order in zip(results, orders, strict=True)
    ]
    rows = [
        (name, *row)
        for name, each in zip(names, sums, strict=True)
        for row in _against(each, sums[0])
    ]
    metrics = pd.DataFrame(rows, columns=["run", "metric", "value", "difference", "low", "high"])

    settings = pd.DataFrame(
        {
            x: pd.Series(run.settings.values, dtype=object)
            for x, run in zip(names, loaded, strict=True)
        }
    )
    settings = settings.where(settings.notna(), None)
    settings = settings[settings.map(repr).nunique(axis=1) > 1].rename_axis("setting")
    protocol = {key: results[0].protocol[key] for key in ("split", "filter", "ties", "slots")}
    return Comparison(settings, metrics, protocol, _caveats(loaded, [x.protocol for x in results]))


def _labels(dataset: Dataset, *splits: str) -> list[tuple[Any, ...]]:
    facts = (
        x
        for split in splits
        if split in dataset.splits
        for x in dataset.vocabulary.decode(dataset.splits[split])
    )
    return [(*x[:3], *sorted(zip(x[3::2], x[4::2], strict=True))) for x in facts]


def _sums_by_fact(ranks: pd.DataFrame, count: int) -> pd.DataFrame:
    rank = ranks["rank"]
    figures = {"queries": 1, "mrr": 1 / rank, **{f"hits@{k}": rank <= k for k in (1, 3, 10)}}
    sums = pd.DataFrame(figures).astype(float).groupby(ranks["fact"]).sum()
    return sums.reindex(range(count), fill_value=0)


def _against(sums: pd.DataFrame, first: pd.DataFrame) -> list[tuple[Any, ...]]:
    """A fact's questions are not independent, so the interval takes each fact as one sample."""
    queries, rows = sums["queries"].to_numpy(), []
    facts, total = np.count_nonzero(queries), queries.sum()
    for metric in sums.columns[1:]:
        gaps = sums[metric].to_numpy() - first[metric].to_numpy()
        difference = gaps.sum() / total if sums is not first else np.nan
        scatter = (
            np.square(gaps - difference * queries).sum() * facts / (facts - 1)
            if facts > 1
            else np.nan
        )
        reach = NormalDist().inv_cdf((1 + _CONFIDENCE) / 2) * np.sqrt(scatter) / total
        rows.append(
            (metric, sums[metric].sum() / total, difference, difference - reach, difference + reach)
        )
    return rows


def _caveats(runs: list[Run], protocols: list[dict[str, Any]]) -> list[str]:
    differences = [
        text
        for key, text in _PROTOCOL.items()
        if any(x[key] != protocols[0][key] for x in protocols)
    ]
    entities = [set(run.dataset.vocabulary.entities) for run in runs]
    known = [set(_labels(run.dataset, *run.dataset.splits)) for run in runs]
    for each, text in (
        (entities, "have different entities as candidates"),
        (known, "filter by different known facts"),
    ):
        differences += [text] * any(own != each[0] for own in each)
    return [f"The runs {text}." for text in differences]
