"""From data and a space of options to the best of them."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from os import PathLike
from pathlib import Path
from typing import Any

from kgzoo.data.source import Source, resolve_source
from kgzoo.errors import KgzooError
from kgzoo.registry.core_options import COMMAND_OPTIONS
from kgzoo.registry.options import Option
from kgzoo.registry.settings import user_options
from kgzoo.tuning.search import Search
from kgzoo.tuning.space import Space, Values
from kgzoo.tuning.trials import TRIALS, TUNING_FOLDER, Tuning, read_trials


def tune(
    data: Source | None = None,
    search: Mapping[str, Values] | Iterable[str] = (),
    *,
    names: Any = None,
    types: Any = None,
    numbers: Any = None,
    trials: int = COMMAND_OPTIONS["trials"].default,
    grid: bool = False,
    seeds: int = 1,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    resume: bool = False,
    config: str | PathLike[str] | None = None,
    device: str = "auto",
    progress: bool = True,
    **options: Any,
) -> Tuning:
    """Trains with several settings, and compares them on the validation facts.

    `search` gives each option a list of values, a range such as "0.01..1", or None for its usual
    range. A `grid` tries every combination; otherwise Optuna picks `trials` of them and stops the
    hopeless ones early. `options` are those of `train`, and hold for every trial.
    """
    for name, count in ("trials", trials), ("seeds", seeds):
        Option(name, int, at_least=1).check(count)
    fixed, source = user_options(options, config), resolve_source(data, names, types, numbers)
    fixed |= {name: str(path) for name, path in fixed.items() if isinstance(path, PathLike)}
    if not isinstance(search, Mapping):
        search = dict.fromkeys([search] if isinstance(search, str) else search)
    space = Space(search, fixed, source.has_two_domains)
    points = list(space.grid()) if grid else None
    folder = None if out is None else Path(out)
    if resume and folder is None:
        raise KgzooError("resume needs the search's folder as out")

    with TUNING_FOLDER.claim(folder) if folder else nullcontext():
        has_begun = folder is not None and (folder / TRIALS).exists()
        if has_begun and not (resume or overwrite):
            raise KgzooError(f"{out} holds a search; pass --resume, or --overwrite to start again")
        if folder:
            TUNING_FOLDER.check(folder, overwrite or has_begun)
        search_run = Search(source, space, seeds, device, progress)
        axes = {name: repr(axis) for name, axis in space.axes.items()}
        facts = search_run.dataset.fingerprint
        job = {"data": facts, "options": fixed, "search": axes, "grid": grid, "seeds": seeds}
        tuning = Tuning(job, [], {}, folder)
        if folder and resume and has_begun:
            tuning.trials = read_trials(folder, job)
        elif folder:
            TUNING_FOLDER.replace(folder, {}, overwrite=True)
        search_run.complete(tuning, points, len(points) if points else trials)
    if not tuning.best:
        raise KgzooError("no trial finished; those that diverged need a lower --learning-rate")
    return tuning
