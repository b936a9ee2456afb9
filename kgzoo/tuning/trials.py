"""A search's trials, in memory and in its folder."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, Literal

import pandas as pd

from kgzoo.data.output import FolderKind, write_file
from kgzoo.errors import KgzooError

TRIALS, CONFIG, IN_PROGRESS = "trials.json", "best.toml", "trial"
TUNING_FOLDER = FolderKind("a search", (TRIALS, CONFIG, IN_PROGRESS))


@dataclass
class Trial:
    point: dict[str, Any]
    state: Literal["running", "done", "pruned", "diverged", "refused"] = "running"
    figures: list[float] = field(default_factory=list)
    """The validation figure of each seed."""
    epochs: list[int] = field(default_factory=list)
    """The epoch that each seed kept."""
    curve: list[float] = field(default_factory=list)
    """The first seed's validations on the way."""

    @property
    def mean(self) -> float:
        return fmean(self.figures) if self.state == "done" else 0.0


@dataclass
class Tuning:
    job: dict[str, Any]
    """What must stay the same for the trials to be comparable."""
    trials: list[Trial]
    best: dict[str, Any]
    """The best trial's options, for `train`."""
    path: Path | None = None

    @property
    def table(self) -> pd.DataFrame:
        """A row for each trial, the best first."""
        rows = [
            {
                "trial": number,
                **{name: trial.point.get(name) for name in self.job["search"]},
                "mean": trial.mean if trial.state == "done" else None,
                "sd": stdev(trial.figures) if len(trial.figures) > 1 else None,
                "seeds": len(trial.figures),
                "state": trial.state,
            }
            for number, trial in enumerate(self.trials, 1)
        ]
        table = pd.DataFrame(rows, dtype=object).astype({"mean": float, "sd": float})
        return table.sort_values("mean", ascending=False, kind="stable", ignore_index=True)

    def save(self) -> None:
        if self.path is None:
            return
        saved = {"job": self.job, "trials": list(map(asdict, self.trials))}
        write_file(
            self.path / TRIALS, json.dumps(saved, indent=1, default=str).encode(), overwrite=True
        )
        if self.best:
            # JSON spells text, numbers and truth values as TOML does.
            values = {name: json.dumps(x, ensure_ascii=False) for name, x in self.best.items()}
            lines = [f"{name.replace('_', '-')} = {value}\n" for name, value in values.items()]
            write_file(self.path / CONFIG, "".join(lines).encode(), overwrite=True)


def read_trials(folder: Path, job: dict[str, Any]) -> list[Trial]:
    try:
        saved = json.loads((folder / TRIALS).read_bytes())
        changed = [
            key
            for key, value in json.loads(json.dumps(job, default=str)).items()
            if saved["job"][key] != value
        ]
        trials = [Trial(**each) for each in saved["trials"]]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise KgzooError(f"{folder / TRIALS} is damaged: {error!r}") from error
    if changed:
        raise KgzooError(
            f"the search at {folder} began with other {changed[0]} ({saved['job'][changed[0]]}); "
            "repeat its command, or start again with --overwrite"
        )
    return trials
