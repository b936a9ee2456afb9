"""From data and options to a run."""

import logging
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from kgzoo.data.holdout import prepare_splits
from kgzoo.data.source import Source, read_dataset
from kgzoo.errors import KgzooError
from kgzoo.model.device import choose_device
from kgzoo.model.model import Model
from kgzoo.registry.settings import Settings, resolve
from kgzoo.runs.folder import check_destination, free_name
from kgzoo.runs.run import Run
from kgzoo.runs.storage import package_versions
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
    settings, chosen = resolve(options, config), choose_device(device)
    if out is not None:
        check_destination(Path(out), overwrite)
    loaded = read_dataset(data, settings.create("format"))
    dataset = prepare_splits(loaded, settings.train.valid_size, settings.train.seed)
    budget = plan_budget(settings.train, len(dataset.splits["train"]))
    settings = Settings({**settings.values, **asdict(budget)})

    sizes = dataset.vocabulary.sizes
    counts = ", ".join(f"{len(facts):,} {name}" for name, facts in dataset.splits.items())
    log.info("Training %s on %s (%s)", settings.values["scorer"], dataset.name, chosen)
    log.info(
        "%s entities, %s relations; facts: %s",
        f"{sizes.entities:,}",
        f"{sizes.relations:,}",
        counts,
    )
    if "valid" in dataset.splits.keys() - loaded.splits.keys():
        log.info("The validation facts are held out of train; --valid-size 0 trains on them too.")

    gpus = range(torch.cuda.device_count() if chosen.type == "cuda" else 0)
    with torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(settings.train.seed)
        if gpus:
            torch.cuda.manual_seed_all(settings.train.seed)
        model = Model(settings, sizes, chosen)
        history = Trainer(model, dataset, settings, budget).fit(progress)
    run = Run(settings, dataset, model, history, package_versions(settings))
    if out is not None:
        _save(run, Path(out), overwrite)
    return run


def _save(run: Run, out: Path, overwrite: bool) -> None:
    try:
        run.save(out, overwrite=overwrite)
    except KgzooError as error:
        if not out.exists():
            raise
        # Something else took the folder during training. Neither it nor this run should be lost.
        run.save(free_name(out))
        log.warning("Saved the run at %s instead: %s", run.path, error)
