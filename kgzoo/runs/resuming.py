"""Takes up a training from its checkpoint, if its data and settings are still the same."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from kgzoo.data.loading import read_dataset
from kgzoo.data.output import write_file
from kgzoo.data.reading import Reading
from kgzoo.data.source import ResolvedSource
from kgzoo.distributed.files import read_parts
from kgzoo.distributed.group import ProcessGroup
from kgzoo.errors import KgzooError
from kgzoo.registry.settings import Settings, file_options, resolve
from kgzoo.runs.run import Run
from kgzoo.runs.starting import Start
from kgzoo.runs.storage import (
    CHECKPOINT,
    MANIFEST,
    RESTARTED,
    UNFINISHED,
    damage_explained,
    read_checkpoint,
    read_run,
)
from kgzoo.training.trainer import Trainer

log = logging.getLogger(__name__)

# They decide when a training ends, or nothing about it.
_MAY_CHANGE = "epochs", "patience", "checkpoints", "checkpoint_every"


def saved_training(out: Path, overwrite: bool) -> Path | None:
    """The folder to resume from. A run that another training was about to replace is not one."""
    if not (out / RESTARTED).exists():
        return _latest(out)
    if not overwrite:
        raise KgzooError(
            f"the training that was to overwrite {out} stopped before its first checkpoint; repeat "
            f"its command with --overwrite, or delete {out / RESTARTED} to resume the earlier run"
        )
    return None


@contextmanager
def restarting(out: Path, group: ProcessGroup) -> Iterator[None]:
    """Marks what `out` holds as due to be replaced, unless the new job is refused in this block."""
    mark = out / RESTARTED
    is_marking = not group.rank and _latest(out) is not None and not mark.exists()
    group.first(lambda: write_file(mark, b"", overwrite=True) if is_marking else None)
    try:
        yield
    except KgzooError:
        if is_marking:
            mark.unlink()
        raise


def _latest(out: Path) -> Path | None:
    return next((each for each in (out / UNFINISHED, out) if (each / MANIFEST).is_file()), None)


def resumed_start(
    folder: Path,
    out: Path,
    data: ResolvedSource | None,
    given: dict[str, Any],
    device: torch.device,
    group: ProcessGroup,
) -> Start | Run:
    """Or the run itself, if it has nothing left to do."""
    run = Run(*read_run(folder, device, group), out)
    saved = run.settings.values
    if isinstance(source := given.pop("start_from", None), str | Path):
        given["start_from"] = str(source)
    asked = resolve(given, earlier=saved).values
    reading = {"format", *file_options()}
    if folder != out and given.get("reranker") == "none":  # which only comes after the training
        saved = {**resolve({"reranker": "none"}, earlier=saved).values, **_only(saved, reading)}
    for name in sorted(given.keys() - reading - set(_MAY_CHANGE)):
        if name not in saved or asked[name] != saved[name]:
            raise KgzooError(
                f"{out} was started with --{name.replace('_', '-')} {saved.get(name)}, not "
                f"{asked[name]}; leave that out, or start again with --overwrite"
            )
    if data is not None and run.dataset.origin is not None:
        _check_data(run, data, _only(given, reading))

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
            trainer.load_state_dict(read_parts(path, read_checkpoint, trainer.model, device))
        done, steps = len(trainer.records), trainer.progress.steps
        more = f" and {steps:,} steps" * bool(steps)
        if done + bool(steps) > trainer.epochs:
            raise KgzooError(f"{out} has trained for {done} epochs{more}, more than --epochs")
        log.info(f"Resuming after epoch {done}{more}.")

    return Start(settings, run.dataset, restore=restore, has_checkpoint=folder != out)


def _only(values: Mapping[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: values[name] for name in names & values.keys()}


def _check_data(run: Run, data: ResolvedSource, options: dict[str, Any]) -> None:
    settings = Settings({**run.settings.values, **options})
    reading = Reading.after(run.dataset, settings.values, None)
    if (
        read_dataset(replace(data, metadata=()), settings, reading).fingerprint
        != run.dataset.origin
    ):
        raise KgzooError(
            f"{data.name} has changed since {run.path} was started; leave out --data "
            "to go on with the facts that the run holds, or add the new ones with --continue"
        )
