"""Runs the checks of a component's kind, and times it."""

import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from kgzoo.data.download import Download
from kgzoo.data.loading import load_data
from kgzoo.errors import KgzooError, quietly, unknown
from kgzoo.registry.component import Component
from kgzoo.registry.discovery import components, find, name_of
from kgzoo.registry.settings import user_options
from kgzoo.testing import reranking, scorers, training
from kgzoo.testing.fixture import Broken, Fixture, require

_TIMED_GRAPH = {"entities": 2000, "facts": 4000}


@dataclass(frozen=True)
class CheckResult:
    component: Component
    checks: dict[str, str | None]
    """For each check that ran: what to mend, or None if it passed."""
    throughput: dict[str, float]
    """Things per second, by what they are."""

    @property
    def problems(self) -> list[str]:
        return [f"{name}: {advice}" for name, advice in self.checks.items() if advice]


def check(
    target: str | type,
    kind: str | None = None,
    *,
    sample: str | PathLike[str] | None = None,
    config: str | PathLike[str] | None = None,
    timed: bool = True,
    **options: Any,
) -> CheckResult:
    """Checks a component, given by name or as a class. A reader is tried on the `sample` file.

    `options` are those of `kgzoo.train`, such as the component's own or a scorer that it needs.
    """
    fixture = Fixture(
        _component(target, kind),
        user_options(options, config),
        None if sample is None else Path(sample),
    )
    checks: dict[str, str | None] = {}
    with quietly(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        for each in _loading, *_CHECKS[fixture.component.kind]:
            name = each.__name__.lstrip("_")
            checks[name] = _outcome(each, fixture)
            if checks[name] and name in ("loading", "shapes"):  # all the rest would fail by it
                break
        is_sound = timed and not any(checks.values())
        return CheckResult(fixture.component, checks, _throughput(fixture) if is_sound else {})


def assert_contract(target: str | type, kind: str | None = None, **options: Any) -> None:
    """For a plugin's tests."""
    if problems := check(target, kind, timed=False, **options).problems:
        raise AssertionError("\n".join(problems))


def _component(target: str | type, kind: str | None) -> Component:
    if isinstance(target, type):
        target, kind = name_of(target), getattr(target, "component_kind", None)
    kinds = [each.kind for each in components(kind) if each.name == target]
    if not kinds:
        raise unknown(kind or "component", target, {each.name for each in components(kind)})
    return find(kinds[0], target).component


def _outcome(run_check: Callable[[Fixture], None], fixture: Fixture) -> str | None:
    try:
        run_check(fixture)
    except (Broken, KgzooError) as error:
        return str(error)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        libraries = tuple(str(Path(file).parent) for file in (torch.__file__, __file__))
        place = next(
            (x for x in reversed(frames) if not x.filename.startswith(libraries)), frames[-1]
        )
        return (
            f"{type(error).__name__} at {Path(place.filename).name}, line {place.lineno}: {error}"
        )
    return None


def _loading(fixture: Fixture) -> None:
    target, kind = fixture.component.load(), fixture.component.kind
    if kind == "dataset":
        require(isinstance(target, Download) and target.files, "the target must be a Download")
    elif kind in ("source", "analysis", "export"):
        require(callable(target), "the target must be a function")
    elif kind != "recipe":
        is_of_kind = getattr(target, "component_kind", None) == kind
        require(is_of_kind, f"the target must be a subclass of kgzoo's base class for a {kind}")


def _reading(fixture: Fixture) -> None:
    with tempfile.TemporaryDirectory() as folder, suppress(KgzooError):
        (junk := Path(folder, "junk")).write_bytes(bytes(range(255, 0, -1)))
        load_data(junk, **fixture.choice)
        raise Broken("a file of junk must raise KgzooError, with the file, line and cause")
    if fixture.sample:
        first, second = (load_data(fixture.sample, **fixture.choice).fingerprint for _ in range(2))
        require(first == second, "two readings differ, so no training on the file could resume")


def _throughput(fixture: Fixture) -> dict[str, float]:
    if fixture.component.kind == "reader" and fixture.sample:
        start = time.perf_counter()
        facts = len(load_data(fixture.sample, **fixture.choice).splits["train"])
        return {"facts read": facts / (time.perf_counter() - start)}
    if training.saving not in _CHECKS[fixture.component.kind]:
        return {}
    sizes = {"dim": 50, "batch_size": 512, "epochs": 2, "valid_size": 200}
    run = fixture.train(fixture.graph(**_TIMED_GRAPH), **sizes)
    result = run.evaluate(split="valid", slots="head,tail", control=False, progress=False)
    figures = {"queries ranked": len(result.ranks) / result.ranking_seconds}
    if epochs := run.history.epochs:
        figures["facts trained"] = len(run.dataset.splits["train"]) / epochs[-1]["seconds"]
    return figures


_OF_SCORERS = (
    *(scorers.shapes, scorers.broadcasting, scorers.groups, scorers.independence),
    *(scorers.qualifiers, scorers.gradients, training.saving),
)
_CHECKS: dict[str, tuple[Callable[[Fixture], None], ...]] = {
    "scorer": _OF_SCORERS,
    "aggregator": _OF_SCORERS,
    "reranker": (reranking.probabilities, reranking.independence, training.saving),
    "sampler": (training.candidates, training.saving),
    "loss": (training.losses, training.saving),
    "penalty": (training.penalty, training.saving),
    "optimizer": (training.steps, training.saving),
    "regularizer": (training.penalty, training.saving),
    "reader": (_reading,),
    **dict.fromkeys(["recipe", "task", "batches", "fitter"], (training.saving,)),
    **dict.fromkeys(["dataset", "source", "analysis", "callback", "export"], ()),
}
