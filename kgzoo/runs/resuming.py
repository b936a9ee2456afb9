"""Takes up a training from its checkpoint, if its data and settings are still the same."""

import logging
from pathlib import Path
from typing import Any

import torch

from kgzoo.data.source import read_dataset
from kgzoo.data.tables import Source, describe_source
from kgzoo.errors import KgzooError
from kgzoo.model.team import Team
from kgzoo.registry.settings import Settings, file_options, resolve
from kgzoo.runs.parts import read_parts
from kgzoo.runs.run import Run
from kgzoo.runs.starting import Start
from kgzoo.runs.storage import CHECKPOINT, MANIFEST, UNFINISHED, damage_explained, read_run
from kgzoo.runs.tensor_file import read_state
from kgzoo.training.trainer import Trainer

log = logging.getLogger(__name__)

# They decide when a training ends, or nothing about it.
_MAY_CHANGE = "epochs", "patience", "checkpoints"


def saved_training(out: Path) -> Path | None:
    return next((each for each in (out / UNFINISHED, out) if (each / MANIFEST).is_file()), None)


def resumed_start(
    folder: Path,
    out: Path,
    data: Source | None,
    given: dict[str, Any],
    device: torch.device,
    team: Team,
) -> Start | Run:
    """Or the run itself, if it has nothing left to do."""
    run = Run(*read_run(folder, device, team), out)
    saved = run.settings.values
    if isinstance(source := given.pop("start_from", None), str | Path):
        given["start_from"] = str(source)
    asked = resolve(given, earlier=saved).values
    reading = {"format", *file_options()}
    for name in sorted(given.keys() - reading - set(_MAY_CHANGE)):
        if name not in saved or asked[name] != saved[name]:
            raise KgzooError(
                f"{out} was started with --{name.replace('_', '-')} {saved.get(name)}, not "
                f"{asked[name]}; leave that out, or start again with --overwrite"
            )
    if data is not None and run.dataset.origin is not None:
        _check_data(run, data, {name: given[name] for name in reading & given.keys()})

    settings = Settings({**saved, **{name: asked[name] for name in _MAY_CHANGE}})
    ends_alike = all(asked[name] == saved[name] for name in ("epochs", "patience"))
    if folder == out and ends_alike:
        log.info("The training of %s has already ended.", out)
        return run
    if not (folder / CHECKPOINT).exists():
        raise KgzooError(f"{out} has no checkpoint; to train it further, use --continue")

    def restore(trainer: Trainer) -> None:
        with damage_explained(folder):
            path = folder / CHECKPOINT
            trainer.load_state_dict(read_parts(path, read_state, settings, trainer.model, device))
        if (done := len(trainer.records)) > trainer.epochs:
            raise KgzooError(f"{out} has trained for {done} epochs, more than --epochs")
        log.info("Resuming after epoch %d.", done)

    return Start(settings, run.dataset, restore=restore, has_checkpoint=folder != out)


def _check_data(run: Run, data: Source, reading: dict[str, Any]) -> None:
    if (
        read_dataset(data, Settings({**run.settings.values, **reading})).fingerprint
        != run.dataset.origin
    ):
        raise KgzooError(
            f"{describe_source(data)} has changed since {run.path} was started; leave out --data "
            "to go on with the facts that the run holds, or add the new ones with --continue"
        )
