"""How a training begins: afresh, from given weights, or where an earlier run left off."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from torch import Tensor

from kgzoo.data.dataset import Dataset
from kgzoo.data.growth import grow
from kgzoo.data.holdout import prepare_splits
from kgzoo.data.loading import read_dataset
from kgzoo.data.metadata_files import add_metadata
from kgzoo.data.output import recovered
from kgzoo.data.reading import Reading
from kgzoo.data.source import ResolvedSource
from kgzoo.data.vector_files import read_vectors
from kgzoo.distributed.files import read_parts
from kgzoo.errors import KgzooError
from kgzoo.model.model import Model
from kgzoo.model.transfer import Transfer, set_entities
from kgzoo.registry.core_options import ReadOptions, TrainOptions
from kgzoo.registry.options import fill
from kgzoo.registry.settings import Settings, file_options, resolve
from kgzoo.runs.run import Run, load
from kgzoo.runs.storage import CHECKPOINT, damage_explained, read_checkpoint, run_folder
from kgzoo.training.schedule import plan_schedule
from kgzoo.training.step import OPTIMIZER_OF
from kgzoo.training.trainer import Trainer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Start:
    settings: Settings
    dataset: Dataset
    set_weights: Callable[[Model], None] = lambda model: None
    restore: Callable[[Trainer], None] = lambda trainer: None
    has_checkpoint: bool = False


def new_start(data: ResolvedSource, given: dict[str, Any]) -> Start:
    source, given = given.get("start_from"), data.options(given)
    if isinstance(source, PathLike | pd.DataFrame):
        given["start_from"] = None if isinstance(source, pd.DataFrame) else str(source)
    two_domains = data.has_two_domains
    if source is None:
        settings = resolve(given, two_domains=two_domains)
        return _planned(settings, _prepared(data, settings))
    if isinstance(source, pd.DataFrame) or not recovered(Path(source)).is_dir():
        vectors = read_vectors(source, Reading(given).for_other_tables())
        settings = resolve({"dim": vectors.shape[1]} | given, two_domains=two_domains)
        dataset = _prepared(data, settings)
        are_points = settings.train.start_as == "points"
        place = partial(set_entities, dataset.vocabulary.entities, vectors, are_points)
        return _planned(settings, dataset, place)
    earlier = load(source, device="cpu")
    if given.keys().isdisjoint(["scorer", "recipe"]):  # no other scorer could take its weights
        given["scorer"] = earlier.settings.values["scorer"]
    settings = resolve(given, two_domains=two_domains)
    return _from_run(earlier, settings, _prepared(data, settings, earlier.dataset))


def continued_start(
    path: str | PathLike[str], data: ResolvedSource | None, given: dict[str, Any]
) -> Start:
    if data is None or "start_from" in given:
        raise KgzooError("--continue takes more facts as --data, and no --start-from")
    folder = run_folder(Path(path))
    earlier = load(folder, device="cpu")
    settings = resolve(data.options(given), earlier=_own_choices(earlier))
    _require_columns(earlier, given)
    if fill(ReadOptions, settings.values) != fill(ReadOptions, earlier.settings.values):
        raise KgzooError(
            "--continue drops from the new facts what the run dropped from its own; to drop "
            "something else, give all the facts as --data and use --start-from"
        )
    # The earlier format is only the usual one, as it is for any file that a run is given.
    usual = None if "format" in given else earlier.settings.values.get("format")
    values = {key: own for key, own in settings.values.items() if key != "format" or not usual}
    reading = Reading.after(earlier.dataset, values, usual)
    more = read_dataset(replace(data, metadata=()), settings, reading)
    _check_qualifiers(settings, more)
    sizes = _held_sizes(fill(TrainOptions, given), is_lone=True)
    dataset = grow(earlier.dataset, more, sizes, settings.train.seed)
    add_metadata(dataset.vocabulary, data.metadata, reading)
    dataset = replace(_as_trained(dataset, settings.train), origin=more.fingerprint)
    checkpoint = folder / CHECKPOINT
    keeps_pace = settings.values["optimizer"] == earlier.settings.values["optimizer"]
    pace = checkpoint if keeps_pace and checkpoint.exists() else None
    return _from_run(earlier, settings, dataset, pace)


def _require_columns(earlier: Run, given: Mapping[str, Any]) -> None:
    """Runs of earlier formats do not say what their columns were."""
    columns = earlier.settings.values.get("columns")
    if columns and not earlier.dataset.columns and given.keys().isdisjoint(["columns", "format"]):
        raise KgzooError(
            f"the run's own file was read with --columns {columns}; pass --columns again, or "
            "--format if the new file needs none"
        )


def _own_choices(run: Run) -> dict[str, Any]:
    """Its settings, less those that only followed its files, its graph's size or its start."""
    of_files = file_options() | {"start_from", "valid_size", "test_size"}
    values = {name: value for name, value in run.settings.values.items() if name not in of_files}
    options, facts = run.settings.train, len(run.dataset.splits["train"])
    for name in "validate_every", "epochs", "batch_size":
        unset: Any = {name: None}
        if getattr(plan_schedule(replace(options, **unset), facts), name) == values[name]:
            values[name] = None
    return values


def _from_run(
    earlier: Run, settings: Settings, dataset: Dataset, pace: Path | None = None
) -> Start:
    """`pace` is the checkpoint to take the optimiser's state from."""
    transfer = Transfer(earlier.dataset.vocabulary, dataset.vocabulary)
    weights = earlier.model.scorer.state_dict()
    start = _planned(settings, dataset, partial(transfer.set_weights, weights))
    if not pace:
        return start
    read = partial(read_parts, pace, read_checkpoint, earlier.model)
    return replace(start, restore=partial(_set_optimizers, pace.parent, read, transfer))


def _set_optimizers(
    folder: Path, read: Callable[[], dict[str, Any]], transfer: Transfer, trainer: Trainer
) -> None:
    """A new optimiser's first steps are so long that they would undo much of what was learned."""
    with damage_explained(folder):
        state = read()
        for name, optimizer in trainer.step.updater.optimizers.items():
            saved = state[OPTIMIZER_OF + name]
            for key, own in optimizer.state_dict().items():
                if isinstance(own, Tensor) and key in saved:
                    transfer.copy(name, saved[key], own, trainer.model)


def _prepared(data: ResolvedSource, settings: Settings, earlier: Dataset | None = None) -> Dataset:
    loaded, options = read_dataset(data, settings), settings.train
    _check_qualifiers(settings, loaded)
    learned = (earlier.learned_in(loaded.vocabulary) or None) if earlier else loaded.pretrained
    sizes = _held_sizes(options, data.is_lone)
    dataset = prepare_splits(replace(loaded, pretrained=learned), sizes, options.seed)
    dataset = _as_trained(dataset, options)
    if learned:
        only_earlier = learned[~learned.isin(dataset.splits["train"])]
        dataset = replace(dataset, pretrained=only_earlier or None)
    if dataset.held_out:
        log.info(
            "The %s facts are held out of train; --valid-size 0 trains on them too.",
            " and ".join(dataset.held_out),
        )
    for split, facts in dataset.splits.items():
        if learned and split != "train" and (count := int(facts.isin(learned).sum())):
            log.warning("The first weights were trained on %d of the %s facts.", count, split)
    return replace(dataset, origin=loaded.fingerprint)


def _as_trained(dataset: Dataset, options: TrainOptions) -> Dataset:
    return dataset.with_valid_in_train() if options.train_on == "train+valid" else dataset


def _held_sizes(options: TrainOptions, is_lone: bool) -> Mapping[str, int | None]:
    test_size = options.test_size
    if test_size is None and (options.valid_size == 0 or not is_lone):
        test_size = 0
    return {"valid": options.valid_size, "test": test_size}


def _planned(
    settings: Settings, dataset: Dataset, set_weights: Callable[[Model], None] = Start.set_weights
) -> Start:
    schedule = plan_schedule(settings.train, len(dataset.splits["train"]))
    return Start(Settings({**settings.values, **asdict(schedule)}), dataset, set_weights)


def _check_qualifiers(settings: Settings, dataset: Dataset) -> None:
    scorer = settings.component("scorer")
    if len(dataset.vocabulary.roles) and not scorer.load().reads_qualifiers:
        raise KgzooError(
            f"the scorer {scorer.name!r} reads only triples, but {dataset.name} has qualifiers, "
            f"such as {dataset.vocabulary.roles.names[0]!r}; pass --drop-qualifiers all, or a "
            f"scorer that reads them, such as --scorer {resolve({}).values['scorer']}"
        )
