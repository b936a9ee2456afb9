"""Keeps a training's state on the disk as it goes."""

import time
from pathlib import Path

from kgzoo.data.folder import write_file
from kgzoo.errors import KgzooError
from kgzoo.runs.run import Run
from kgzoo.runs.storage import (
    CHECKPOINT,
    MANIFEST,
    RUN_FOLDER,
    UNFINISHED,
    WEIGHTS,
    encode_dataset,
    encode_manifest,
)
from kgzoo.runs.tensor_file import encode_state, encode_tensors
from kgzoo.training.trainer import Trainer

# After a checkpoint, training goes on for this many times as long as saving it took.
_WORK_PER_SAVE = 30


class Checkpoints:
    """Each file is replaced in one step, and the checkpoint file alone is enough to resume."""

    def __init__(self, out: Path, run: Run, trainer: Trainer, begun: bool) -> None:
        self._out, self._run, self._trainer = out, run, trainer
        self._begun, self._due = begun, 0.0
        self.final: dict[str, bytes] = {}
        """The last state, for the finished run."""

    def save_if_due(self) -> None:
        if self._trainer.is_done:
            self.final = {CHECKPOINT: encode_state(self._trainer.state_dict())}
        elif (start := time.monotonic()) >= self._due:
            self.save()
            self._due = time.monotonic() + _WORK_PER_SAVE * (time.monotonic() - start)

    def save(self) -> None:
        state = self.final or {CHECKPOINT: encode_state(self._trainer.state_dict())}
        self._write(state | self._best())

    def save_best(self) -> None:
        self._write(self._best())

    def _best(self) -> dict[str, bytes]:
        run, (history, weights) = self._run, self._trainer.kept()
        manifest = encode_manifest(run.settings, run.dataset, history, run.versions, False)
        return {WEIGHTS: encode_tensors(weights), MANIFEST: manifest}

    def _write(self, files: dict[str, bytes]) -> None:
        folder = self._out / UNFINISHED
        if not self._begun:
            RUN_FOLDER.replace(folder, files | encode_dataset(self._run.dataset), overwrite=True)
            self._begun = True
            return
        try:
            for name, content in files.items():
                write_file(folder / name, content, overwrite=True)
        except KgzooError as error:
            raise KgzooError(f"{error}; the last checkpoint is intact, for --resume") from error
