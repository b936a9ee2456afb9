"""Each library is imported only when its callback is used."""

import json
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from kgzoo import Callback, KgzooError, Run, free_name
from kgzoo_tracking import MlflowOptions, TensorBoardOptions

log = logging.getLogger("kgzoo.tracking")


class Mlflow(Callback):
    """The store is MLflow's usual one, which MLFLOW_TRACKING_URI sets."""

    def __init__(self, options: MlflowOptions, run: Run, out: Path | None) -> None:
        super().__init__(options, run, out)
        # Unasked, MLflow would report its own use to its makers.
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        mlflow = _library("mlflow", "mlflow")
        self._failures = mlflow.exceptions.MlflowException, OSError
        try:
            self._client = client = mlflow.MlflowClient()
            found = client.get_experiment_by_name(options.experiment)
            experiment = (
                found.experiment_id if found else client.create_experiment(options.experiment)
            )
            self._id = client.create_run(experiment, run_name=_name(run, out)).info.run_id
            settings = [mlflow.entities.Param(x, str(y)) for x, y in run.settings.values.items()]
            client.log_batch(self._id, params=settings)
        except self._failures as error:
            raise KgzooError(f"MLflow cannot record this training: {error}") from error

    def on_epoch(self, record: Mapping[str, float]) -> None:
        with self._tolerated():
            for name, value in _figures(record):
                self._client.log_metric(
                    self._id, name.replace("@", "_at_"), value, step=int(record["epoch"])
                )

    def on_end(self, error: BaseException | None) -> None:
        failed = "KILLED" if isinstance(error, KeyboardInterrupt) else "FAILED"
        with self._tolerated():
            self._client.set_terminated(self._id, failed if error else "FINISHED")

    @contextmanager
    def _tolerated(self) -> Iterator[None]:
        """A store that goes away must not cost the training."""
        try:
            yield
        except self._failures as error:
            log.warning("MLflow did not take a record: %s", error)


class TensorBoard(Callback):
    def __init__(self, options: TensorBoardOptions, run: Run, out: Path | None) -> None:
        super().__init__(options, run, out)
        folder = free_name(Path(options.log_dir, _name(run, out)))
        try:
            self._writer = _library("torch.utils.tensorboard", "tensorboard").SummaryWriter(folder)
        except OSError as error:
            raise KgzooError(f"cannot write {folder}: {error.strerror}") from error
        # Indented, it is shown as code and not as Markdown.
        lines = json.dumps(dict(run.settings.values), indent=1).splitlines()
        self._writer.add_text("settings", "\n".join(f"    {line}" for line in lines))

    def on_epoch(self, record: Mapping[str, float]) -> None:
        for name, value in _figures(record):
            self._writer.add_scalar(name, value, int(record["epoch"]))
        self._writer.flush()

    def on_end(self, error: BaseException | None) -> None:
        self._writer.close()


def _library(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise KgzooError(f"--callback {extra} needs: pip install 'kgzoo[{extra}]'") from error


def _name(run: Run, out: Path | None) -> str:
    return out.resolve().name if out else str(run.settings.values["scorer"])


def _figures(record: Mapping[str, float]) -> list[tuple[str, float]]:
    return [(name, value) for name, value in record.items() if name != "epoch"]
