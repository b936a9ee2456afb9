"""Resolves a run's settings: defaults < recipe < config file < flags."""

import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from kgzoo.errors import KgzooError, unknown
from kgzoo.registry.component import Component
from kgzoo.registry.core_options import ReadOptions, TrainOptions
from kgzoo.registry.discovery import components, default_component, find, name_of
from kgzoo.registry.options import Option, describe, fill

# The setting that chooses a component, and the kind that it chooses from.
CHOOSERS = {
    "format": "reader",
    "scorer": "scorer",
    "aggregator": "aggregator",
    "reranker": "reranker",
    "sampler": "sampler",
    "loss": "loss",
    "penalty": "penalty",
    "optimizer": "optimizer",
    "regularizer": "regularizer",
    "task": "task",
    "batches": "batches",
    "fitter": "fitter",
    "callback": "callback",
}
# These can be left out, by the name "none".
OPTIONAL = "reranker", "penalty", "regularizer", "callback"


@dataclass(frozen=True)
class Settings:
    """Flat settings, as in a config file: the components' names and everyone's options."""

    values: Mapping[str, Any]

    @property
    def train(self) -> TrainOptions:
        return fill(TrainOptions, self.values)

    def uses(self, chooser: str) -> bool:
        return bool(self.values.get(chooser, "none") != "none")

    def component(self, chooser: str) -> Component:
        return find(CHOOSERS[chooser], self.values[chooser]).component

    def hook(self, chooser: str, purpose: str | None) -> Any:
        """The class that was chosen, else the default for `purpose`, if there is a purpose."""
        if self.uses(chooser):
            return self.component(chooser).load()
        return purpose and default_component(chooser, purpose).load()

    def create(self, chooser: str, *arguments: Any) -> Any:
        """The chosen component, built from its options and `arguments`."""
        return self.component(chooser).load()(self.options(chooser), *arguments)

    def options(self, chooser: str) -> Any:
        return fill(self.component(chooser).options, self.values)


def user_options(
    given: Mapping[str, Any], config: str | PathLike[str] | None = None
) -> dict[str, Any]:
    """What the user set. In `given`, None counts as not given, and a class as its name."""
    from_file = _read_config(Path(config)) if config is not None else {}
    return from_file | {
        key: name_of(value) if key in CHOOSERS and isinstance(value, type) else value
        for key, value in given.items()
        if value is not None
    }


def resolve(
    given: Mapping[str, Any],
    config: str | PathLike[str] | None = None,
    two_domains: bool = False,
    earlier: Mapping[str, Any] | None = None,
) -> Settings:
    """Complete, checked settings. Those of an `earlier` run act as a recipe does."""
    user = user_options(given, config)
    if earlier is None or "recipe" in user:
        name = str(user.pop("recipe")) if "recipe" in user else usual_recipe(user, two_domains)
        recipe = {**_recipe(_default("any")), **(earlier or {}), **_recipe(name), "recipe": name}
    else:
        recipe = dict(earlier)
    reranker = user.get("reranker", recipe.get("reranker", "none"))
    if (
        two_domains
        and reranker != "none"
        and find("reranker", reranker).component.load().purpose != "two graphs"
    ):
        if "reranker" in user:
            raise KgzooError(f"--reranker {reranker} is for one graph, not for two domains")
        del recipe["reranker"]

    values: dict[str, Any] = {"recipe": recipe["recipe"]}
    values |= asdict(fill(TrainOptions, recipe | user)) | asdict(fill(ReadOptions, recipe | user))
    for chooser, kind in CHOOSERS.items():
        chosen = user.get(chooser, recipe.get(chooser))
        if chosen is None:
            continue
        if chosen == "none" and chooser in OPTIONAL:
            values[chooser] = chosen
            continue
        # One optimiser's tuned rate would ruin another, so a replaced component starts afresh.
        inherited = recipe if recipe.get(chooser, chosen) == chosen or kind == "aggregator" else {}
        options: Any = fill(find(kind, str(chosen)).component.options, inherited | user)
        values |= {chooser: chosen, **asdict(options)}
    if "format" not in values:  # each file's extension will choose, so any reader may be needed
        values |= {
            each.name: each.check(user[each.name])
            for each, _ in read_options()
            if each.name in user
        }
    for key in sorted(user.keys() - values.keys()):
        raise misplaced(key)
    return Settings(values)


def read_options() -> list[tuple[Option, Component | None]]:
    """Every option for reading facts, with the reader that declares it."""
    return _declared([ReadOptions], components("reader"))


def file_options() -> set[str]:
    """The names of the readers' own options, which describe one file rather than a run."""
    return {option.name for option, reader in read_options() if reader}


def train_options() -> list[tuple[Option, Component | None]]:
    """Every option that `train` can take, with the component that declares it."""
    return _declared([TrainOptions, ReadOptions], components())


def _declared(core: list[type], parts: list[Component]) -> list[tuple[Option, Component | None]]:
    owned = [*((options, None) for options in core), *((part.options, part) for part in parts)]
    return [(each, owner) for options, owner in owned for each in describe(options)]


def usual_recipe(user: Mapping[str, Any], two_domains: bool) -> str:
    for kind in "loss", "scorer", "penalty":
        if user.get(kind, "none") != "none" and (
            recipe := find(kind, str(user[kind])).component.recipe
        ):
            return recipe
    if "scorer" in user:
        return _default("any")
    if two_domains:
        return _default("two graphs")
    # Whoever sets up the default recipe's scorer, or an aggregator for it, wants that scorer.
    scorer = find("scorer", _recipe(_default("any"))["scorer"]).component
    parts = [scorer, *components("aggregator")]
    own = {"aggregator", *(option.name for option, _ in _declared([], parts))}
    return (scorer.recipe or _default("any")) if own & user.keys() else _default("one graph")


def _default(purpose: str) -> str:
    return default_component("recipe", purpose).name


def _recipe(name: str) -> Mapping[str, Any]:
    recipe: Mapping[str, Any] = find("recipe", name).component.load()
    return recipe


def _read_config(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise KgzooError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise KgzooError(f"{path}: not a UTF-8 TOML file: {error}") from error
    return {key.replace("-", "_"): value for key, value in table.items()}


def misplaced(key: str) -> KgzooError:
    options = train_options()
    owners = [(each, part) for each, part in options if part and each.name == key]
    if not owners:
        return unknown("option", key, {"recipe", *CHOOSERS, *(each.name for each, _ in options)})
    names = " or ".join(f"the {part.kind} {part.name!r}" for _, part in owners)
    return KgzooError(f"{owners[0][0].flag} is an option of {names}, which this run does not use")
