"""From data and options to a run."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import torch

from kgzoo.data.dataset import Dataset
from kgzoo.data.fact_table import FactTable
from kgzoo.data.leakage import leakage_groups
from kgzoo.data.mapping import memory_mapped
from kgzoo.data.output import Content, free_name
from kgzoo.data.source import Source, resolve_source
from kgzoo.distributed.files import write_together
from kgzoo.distributed.group import ALONE, ProcessGroup, choose_group
from kgzoo.distributed.model import build_model
from kgzoo.errors import Diverged, KgzooError, is_out_of_memory
from kgzoo.model.model import Model
from kgzoo.ops.device import choose_device, seeded
from kgzoo.registry.settings import user_options
from kgzoo.runs.budget import within_budget
from kgzoo.runs.callback import Callback
from kgzoo.runs.checkpoints import Checkpoints
from kgzoo.runs.resuming import restarting, resumed_start, saved_training
from kgzoo.runs.run import Run
from kgzoo.runs.starting import Start, continued_start, new_start
from kgzoo.runs.storage import (
    MANIFEST,
    RESTARTED,
    RUN_FOLDER,
    UNFINISHED,
    claimed,
    package_versions,
    with_checksums,
)
from kgzoo.training.fitter import fitter_for
from kgzoo.training.schedule import plan_schedule
from kgzoo.training.trainer import History, Trainer

log = logging.getLogger(__name__)

_RARELY_GIVEN_AWAY = 0.02

Watcher = Callable[[list[dict[str, float]]], None]


def train(
    data: Source | None = None,
    *,
    names: Any = None,
    types: Any = None,
    numbers: Any = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    resume: bool = False,
    continue_from: str | PathLike[str] | None = None,
    config: str | PathLike[str] | None = None,
    device: str = "auto",
    distributed: bool = False,
    progress: bool = True,
    watch: Watcher | None = None,
    **options: Any,
) -> Run:
    """Trains on `data`, or on the demo graph, and saves the run if `out` is given.

    `names`, `types` and `numbers` are files, tables or dicts by label, or lists of those.
    `resume` takes up the training at `out`. `continue_from` is a run that `data` adds facts to.
    `watch` is given the epochs so far, between epochs, and can end the training by raising.
    With `distributed`, the processes that `torchrun` started train one model together.
    `options` are those of `kgzoo train`, with underscores: `scorer="hyper2"`, `batch_size=256`.
    """
    given, (chosen, group) = user_options(options, config), choose_group(device, distributed)
    folder = group.first(lambda: None if out is None else Path(out))
    source = resolve_source(data, names, types, numbers)
    given_source = None if data is None else source
    if resume and folder is None:
        raise KgzooError("resume needs the run's folder as out")
    with claimed(folder, group) if folder else nullcontext():
        start: Start | Run
        if resume and folder and (saved := saved_training(folder, overwrite)):
            start, overwrite = (
                resumed_start(saved, folder, given_source, given, chosen, group),
                True,
            )
            if isinstance(start, Run):
                return start
            RUN_FOLDER.check(folder, overwrite)
        else:
            if folder:
                _check_new(folder, overwrite, resume, has_job=data is not None or bool(given))
            with restarting(folder, group) if folder else nullcontext():
                if continue_from is None:
                    start = new_start(source, given)
                else:
                    start = continued_start(continue_from, given_source, given)
            settings = within_budget(start.settings, start.dataset, given, bool(continue_from))
            start = replace(start, settings=settings)
        start = replace(start, dataset=memory_mapped(start.dataset, folder))
        _require_one_job(start, group)
        with seeded(start.settings.train.seed, chosen):
            group.separate_random_streams()
            run, last_state = _fit(start, chosen, group, folder, progress and not group.rank, watch)
        if folder:
            save = partial(_save, folder, overwrite)
            run.path = write_together(group, folder, run.encode() | last_state, save)
    return run


def untrained(
    data: Source | None = None,
    *,
    names: Any = None,
    types: Any = None,
    numbers: Any = None,
    device: str = "auto",
    **options: Any,
) -> Run:
    """A run with its first weights, for a trainer other than kgzoo's. It holds nothing out."""
    given = {"valid_size": 0, **user_options(options)}
    start, chosen = (
        new_start(resolve_source(data, names, types, numbers), given),
        choose_device(device),
    )
    with seeded(start.settings.train.seed, chosen):
        return _first_run(start, chosen)


def _require_one_job(start: Start, group: ProcessGroup) -> None:
    if group.size > 1:
        jobs = group.each(lambda: (start.dataset.fingerprint, start.settings.values))
        if any(job != jobs[0] for job in jobs):
            raise KgzooError("the processes have different facts or settings; give all the same")


def _first_run(start: Start, device: torch.device, group: ProcessGroup = ALONE) -> Run:
    model = build_model(start.settings, start.dataset, device, group)
    start.set_weights(model)
    model.refresh()
    return Run(
        start.settings, start.dataset, model, History([], 0), package_versions(start.settings)
    )


def _check_new(out: Path, overwrite: bool, resume: bool, has_job: bool) -> None:
    if (out / UNFINISHED).is_dir() and not overwrite:
        raise KgzooError(
            f"{out} holds an unfinished training; pass --resume, or --overwrite to start again"
        )
    RUN_FOLDER.check(out, overwrite)
    if resume and not has_job:
        raise KgzooError(f"there is no training to resume at {out}")
    if resume:
        log.info("%s has no checkpoint yet, so training starts at the beginning.", out)


def _fit(
    start: Start,
    device: torch.device,
    group: ProcessGroup,
    out: Path | None,
    progress: bool,
    watch: Watcher | None,
) -> tuple[Run, dict[str, Content]]:
    settings, dataset = start.settings, start.dataset
    log.info("Training %s on %s (%s)", settings.values["scorer"], dataset.name, device)
    _describe(dataset)
    run = _first_run(start, device, group)
    if group.size > 1:
        held = "its share of the" if run.model.sharded else "all the"
        log.info("Each of the %d processes holds %s entities.", group.size, held)
    if run.model.ignores_qualifiers():
        log.warning(
            "The scorer %r takes no notice of these facts' qualifiers.", settings.values["scorer"]
        )
    if settings.uses("reranker"):
        settings.component("reranker").load().check(
            settings.options("reranker"), dataset.vocabulary
        )
    schedule = plan_schedule(settings.train, len(dataset.splits["train"]))
    trainer = Trainer(run.model, dataset, settings, schedule)
    start.restore(trainer)
    checkpoints = Checkpoints(out, run, trainer, start.has_checkpoint) if out else None
    saves = checkpoints if settings.train.checkpoints else None

    callback: Callback | None = None
    if settings.uses("callback") and not group.rank:
        callback = settings.create("callback", run, out)
    reported = 0

    def between_epochs() -> None:
        nonlocal reported
        if saves:
            saves.after_epoch()
        if callback:
            for record in trainer.records[reported:]:
                callback.on_epoch(record)
        reported = len(trainer.records)
        if watch:
            watch(trainer.records)

    with _ending(callback):
        try:
            run.history = trainer.fit(progress, between_epochs, saves.after_step if saves else None)
        except Diverged as error:
            raise _with_best_weights(error, run, trainer, checkpoints, out) from None
        if settings.uses("reranker") and run.history.kept_epoch:
            advice = f"--resume --out {out}" if saves else "the same options"
            _add_reranker(run, progress, advice)
    return run, saves.last if saves else {}


@contextmanager
def _ending(callback: Callback | None) -> Iterator[None]:
    failure = None
    try:
        yield
    except BaseException as error:
        failure = error
        raise
    finally:
        if callback:
            callback.on_end(failure)


def _add_reranker(run: Run, progress: bool, advice: str) -> None:
    with seeded(run.settings.train.seed, run.model.device):
        try:
            run.model = with_fitted_reranker(run, progress)
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            raise KgzooError(
                "out of memory while fitting the reranker; for the scorer alone, train with "
                f"{advice} and --reranker none"
            ) from error


def with_fitted_reranker(run: Run, progress: bool) -> Model:
    settings, device, group = run.settings, run.model.device, run.model.group
    fitter, may_use_valid = fitter_for(settings), settings.component("reranker").load().cross_fits
    valid = _typical_valid(run.dataset) if may_use_valid else None
    if not (parts := fitter.hold_out(run.dataset, valid)):
        return run.model
    second = model = run.model.whole()
    seen, unseen = parts[0], parts[1].to(device)
    is_on_valid = seen is run.dataset and valid is not None
    run.history = replace(run.history, fitted_on="valid" if is_on_valid else "train")
    if seen is not run.dataset:
        group.separate_random_streams()
        second = build_model(settings, seen, device, group)
        schedule = plan_schedule(settings.train, len(seen.splits["train"]))
        Trainer(second, seen, settings, replace(schedule, epochs=run.history.kept_epoch)).fit(
            progress
        )
        second = second.whole()

    @torch.no_grad()
    def fitted() -> dict[str, Any]:
        model = second.with_reranker(reranker := settings.create("reranker", second.blueprint))
        fitter.study(model, progress)
        fitter.fit(model, unseen, progress)
        return {name: weight.cpu() for name, weight in reranker.state_dict().items()}

    (reranker := settings.create("reranker", model.blueprint)).load_state_dict(group.first(fitted))
    return model.with_reranker(reranker)


def _typical_valid(dataset: Dataset) -> FactTable | None:
    """The validation facts, if they are like the facts that a graph lacks.

    kgzoo holds a fact out together with any that give it away. A reranker that was fitted on those
    would learn that a known reverse, say, is never a sign of a missing fact.
    """
    if not (valid := dataset.splits.get("valid")):
        return None
    if "valid" in dataset.held_out:
        groups = leakage_groups(dataset.splits["train"])
        if (groups.bincount()[groups] > 1).float().mean() > _RARELY_GIVEN_AWAY:
            return None
    return valid[~valid.isin(dataset.learned)]


def _with_best_weights(
    error: Diverged, run: Run, trainer: Trainer, checkpoints: Checkpoints | None, out: Path | None
) -> Diverged:
    if trainer.validator and trainer.validator.best:
        history, weights = trainer.kept()
        run.model.load(weights)
        if checkpoints:
            checkpoints.save_best()
        place = f"at {out / UNFINISHED}" if out else "in this error's run"
        error = Diverged(f"{error}. The best weights, of epoch {history.kept_epoch}, are {place}")
        error.run = replace(run, history=history)
    elif out and run.settings.train.checkpoints:
        error = Diverged(f"{error}. The weights of the last checkpoint are at {out / UNFINISHED}")
    return error


def _describe(dataset: Dataset) -> None:
    sizes = dataset.vocabulary.sizes
    counts = ", ".join(f"{len(facts):,} {name}" for name, facts in dataset.splits.items())
    log.info(f"{sizes.entities:,} entities, {sizes.relations:,} relations; facts: {counts}")
    if false := dataset.false_facts:
        log.info("False facts: " + ", ".join(f"{len(own):,} {x}" for x, own in false.items()))
    if dataset.domains:
        log.info("%s", dataset.domains)


def _save(out: Path, overwrite: bool, files: dict[str, Content]) -> Path:
    files = with_checksums(files)
    try:
        RUN_FOLDER.check(out, overwrite or not (out / MANIFEST).exists())
    except KgzooError as error:
        # Something was put into the folder during training. Neither it nor this run should be lost.
        RUN_FOLDER.write(spare := free_name(out), files, overwrite=False)
        shutil.rmtree(out / UNFINISHED, ignore_errors=True)
        (out / RESTARTED).unlink(missing_ok=True)
        log.warning("Saved the run at %s instead: %s", spare, error)
        return spare
    try:
        RUN_FOLDER.replace(out, files, overwrite=True)
    except KgzooError as error:
        intact = "; the last checkpoint is intact, for --resume" * (out / UNFINISHED).is_dir()
        raise KgzooError(f"{error}{intact}") from error
    return out
