"""From data and options to a run."""

import logging
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from kgzoo.data.dataset import Dataset
from kgzoo.data.folder import free_name
from kgzoo.data.holdout import prepare_splits
from kgzoo.data.source import has_two_domains, read_dataset
from kgzoo.data.tables import Source
from kgzoo.errors import KgzooError
from kgzoo.model.device import choose_device
from kgzoo.model.model import Model
from kgzoo.registry.discovery import components
from kgzoo.registry.settings import Settings, resolve
from kgzoo.runs.run import Run, load
from kgzoo.runs.storage import RUN_FOLDER, package_versions
from kgzoo.training.budget import plan_budget
from kgzoo.training.trainer import Trainer

log = logging.getLogger(__name__)


def train(
    data: Source | None = None,
    *,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    config: str | PathLike[str] | None = None,
    device: str = "auto",
    progress: bool = True,
    **options: Any,
) -> Run:
    """Trains on `data`, or on the demo graph, and saves the run if `out` is given.

    `options` are those of `kgzoo train`, with underscores: `scorer="hyper2"`, `batch_size=256`.
    """
    if isinstance(options.get("start_from"), PathLike):
        options["start_from"] = str(options["start_from"])
    settings, chosen = resolve(options, config, has_two_domains(data)), choose_device(device)
    if out is not None:
        RUN_FOLDER.check(Path(out), overwrite)
    loaded = read_dataset(data, settings)
    _check_qualifiers(settings, loaded)
    dataset = prepare_splits(loaded, settings.train.valid_size, settings.train.seed)
    budget = plan_budget(settings.train, len(dataset.splits["train"]))
    settings = Settings({**settings.values, **asdict(budget)})

    log.info("Training %s on %s (%s)", settings.values["scorer"], dataset.name, chosen)
    _describe(dataset)
    if "valid" in dataset.splits.keys() - loaded.splits.keys():
        log.info("The validation facts are held out of train; --valid-size 0 trains on them too.")

    gpus = range(torch.cuda.device_count() if chosen.type == "cuda" else 0)
    with torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(settings.train.seed)
        if gpus:
            torch.cuda.manual_seed_all(settings.train.seed)
        model = Model(settings, dataset, chosen)
        if settings.train.start_from is not None:
            _start_from(settings.train.start_from, model, dataset)
        history = Trainer(model, dataset, settings, budget).fit(progress)
    run = Run(settings, dataset, model, history, package_versions(settings))
    if out is not None:
        _save(run, Path(out), overwrite)
    return run


def _check_qualifiers(settings: Settings, dataset: Dataset) -> None:
    scorer = settings.component("scorer")
    if len(dataset.vocabulary.roles) and not scorer.load().reads_qualifiers:
        able = [each.name for each in components("scorer") if each.load().reads_qualifiers]
        raise KgzooError(
            f"the scorer {scorer.name!r} reads only triples, but {dataset.name} has qualifiers, "
            f"such as {dataset.vocabulary.roles.names[0]!r}; use --scorer {' or '.join(able)}"
        )


def _describe(dataset: Dataset) -> None:
    sizes = dataset.vocabulary.sizes
    counts = ", ".join(f"{len(facts):,} {name}" for name, facts in dataset.splits.items())
    log.info(f"{sizes.entities:,} entities, {sizes.relations:,} relations; facts: {counts}")
    if dataset.domains:
        log.info("%s", dataset.domains)


def _start_from(path: str, model: Model, dataset: Dataset) -> None:
    earlier = load(path, device=str(model.device))
    if earlier.dataset.vocabulary.names() != dataset.vocabulary.names():
        raise KgzooError(f"--start-from {path} has other entities or relations than {dataset.name}")
    weights, wanted = earlier.model.scorer.state_dict(), model.scorer.state_dict()
    for name in sorted(weights.keys() | wanted.keys()):
        if name not in weights or name not in wanted or weights[name].shape != wanted[name].shape:
            raise KgzooError(
                f"--start-from {path} has other weights ({name}); "
                "use its --scorer, --dim and --reciprocal"
            )
    model.load(weights)


def _save(run: Run, out: Path, overwrite: bool) -> None:
    try:
        run.save(out, overwrite=overwrite)
    except KgzooError as error:
        if not out.exists():
            raise
        # Something else took the folder during training. Neither it nor this run should be lost.
        run.save(free_name(out))
        log.warning("Saved the run at %s instead: %s", run.path, error)
