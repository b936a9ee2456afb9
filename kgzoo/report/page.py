"""Fills the page's template."""

import base64
import hashlib
import re
from importlib.resources import files
from pathlib import Path, PureWindowsPath
from typing import Any

import pandas as pd
from jinja2 import Environment, StrictUndefined

from kgzoo.data.dataset import Dataset
from kgzoo.data.metadata import with_name
from kgzoo.evaluation.metrics import Evaluation
from kgzoo.model.model import Model
from kgzoo.registry.settings import Settings
from kgzoo.report.curves import learning_curves
from kgzoo.report.picture import entity_picture
from kgzoo.training.trainer import History

_FILTERS = {
    "fact": "other candidates that complete a known fact, with the same qualifiers, are left out",
    "triple": "other candidates that complete a known main triple are left out",
    "none": "no candidate is left out, even if it completes a known fact",
}


def render_page(
    title: str,
    settings: Settings,
    dataset: Dataset,
    model: Model,
    history: History,
    versions: dict[str, str],
    result: Evaluation | None,
    flaws: dict[str, pd.DataFrame],
) -> str:
    template, style, script = (
        files("kgzoo.report").joinpath(f"page.{ending}").read_text("utf-8")
        for ending in ("html", "css", "js")
    )
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["without_folders"] = _without_folders
    return environment.from_string(template).render(
        title=title,
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        reranked=model.reranking is not None,
        settings=_shown_settings(settings),
        versions=versions,
        dataset=dataset,
        stats=dataset.stats(),
        history=history,
        seconds=sum(epoch["seconds"] for epoch in history.epochs),
        curves=learning_curves(history, model.reranking is not None),
        picture=entity_picture(model, dataset),
        result=result,
        flaws={name: list(map(_flaw, own.to_dict("records"))) for name, own in flaws.items()},
        filters=_FILTERS,
        tables=_tables(result) if result else {},
    )


def _flaw(row: dict[Any, Any]) -> dict[str, Any]:
    parts = [
        with_name(row[x], name if isinstance(name := row.get(f"{x}_name"), str) else row[x])
        for x in ("head", "relation", "tail", "label", "other")
        if x in row
    ]
    return row | {
        "parts": [*parts, *map("=".join, row.get("qualifier_names") or row.get("qualifiers", ()))]
    }


def _without_folders(text: str) -> str:
    """The page is made to be shared, and a path tells of its maker's machine.

    Several sources are joined by "and" or "+", which a folder's own name may have too.
    """
    text = re.sub(r"\.\w+( and | \+ )", r"\g<0>/", text)
    parts = re.split(r"( and | \+ )(?=[/\\~]|\w:[/\\]|[^/\\]*$)", text)
    return "".join(PureWindowsPath(part).name or part for part in parts)


def _shown_settings(settings: Settings) -> dict[str, Any]:
    def is_path(name: str, value: Any) -> bool:
        return name == "start_from" or (isinstance(value, str) and Path(value).is_absolute())

    return {
        name: PureWindowsPath(value).name if is_path(name, value) else value
        for name, value in settings.values.items()
        if value is not None
    }


def _tables(result: Evaluation) -> dict[str, dict[str, Any]]:
    tables = {"slot": result.metrics.reset_index()}
    if result.control:
        tables["control"] = result.control.metrics.reset_index()
    if result.is_mixed:
        tables["leakage"] = _breakdown(result.by_leakage)
    tables["arity"] = _breakdown(result.by_exact_arity).astype({"arity": str})
    tables["relation"] = _breakdown(result.by_relation).sort_values(
        "queries", ascending=False, kind="stable"
    )
    if "name" in (relations := tables["relation"]):
        names = relations.pop("name")
        relations["relation"] = [
            with_name(x, y or x) for x, y in zip(relations["relation"], names, strict=True)
        ]
    return {
        name: {"columns": list(table.columns), "rows": table.astype(object).to_numpy().tolist()}
        for name, table in tables.items()
    }


def _breakdown(table: pd.DataFrame) -> pd.DataFrame:
    table = Evaluation.main_groups(table).reset_index()
    return table.drop(columns="group") if set(table["group"]) == {"head_tail"} else table
