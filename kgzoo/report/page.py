"""Fills the page's template."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import Environment, StrictUndefined

from kgzoo.data.dataset import Dataset
from kgzoo.model.model import Model
from kgzoo.ranking.evaluation import Evaluation
from kgzoo.registry.settings import Settings
from kgzoo.report.curves import learning_curves
from kgzoo.report.picture import entity_picture
from kgzoo.training.trainer import History

_FILTERS = {
    "fact": "rivals that complete a known fact, with the same qualifiers, are left out",
    "triple": "rivals that complete a known main triple are left out",
    "none": "no rival is left out",
}
_ENDS = ["head_tail", "inter", "intra"]


def render_page(
    title: str,
    settings: Settings,
    dataset: Dataset,
    model: Model,
    history: History,
    versions: dict[str, str],
    result: Evaluation | None,
) -> str:
    template, style, script = (
        files("kgzoo.report").joinpath(f"page.{ending}").read_text("utf-8")
        for ending in ("html", "css", "js")
    )
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string(template).render(
        title=title,
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        reranked=model.reranking is not None,
        settings={name: value for name, value in settings.values.items() if value is not None},
        versions=versions,
        dataset=dataset,
        stats=dataset.stats(),
        history=history,
        seconds=sum(epoch["seconds"] for epoch in history.epochs),
        curves=learning_curves(history),
        picture=entity_picture(model, dataset),
        result=result,
        filters=_FILTERS,
        tables=_tables(result) if result else {},
    )


def _tables(result: Evaluation) -> dict[str, dict[str, Any]]:
    tables = {"slot": result.metrics.reset_index()}
    if result.control:
        tables["control"] = result.control.metrics.reset_index()
    tables["arity"] = _main_groups(result.by_exact_arity)
    tables["relation"] = _main_groups(result.by_relation).sort_values(
        "queries", ascending=False, kind="stable"
    )
    return {
        name: {"columns": list(table.columns), "rows": table.astype(object).to_numpy().tolist()}
        for name, table in tables.items()
    }


def _main_groups(table: pd.DataFrame) -> pd.DataFrame:
    """Heads and tails together, unless they were not both ranked."""
    table = table.reset_index()
    ends = table["group"].isin(_ENDS)
    return table[ends] if ends.any() else table
