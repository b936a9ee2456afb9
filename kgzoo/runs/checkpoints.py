"""Keeps a training's state on the disk as it goes."""

import time
from pathlib import Path

from kgzoo.data.output import Content, part_name, write_file
from kgzoo.distributed.files import write_together
from kgzoo.errors import KgzooError
from kgzoo.runs.run import Run
from kgzoo.runs.storage import (
    CHECKPOINT,
    MANIFEST,
    RESTARTED,
    RUN_FOLDER,
    UNFINISHED,
    encode_dataset,
    encode_manifest,
    encode_weights,
)
from kgzoo.runs.tensor_file import encode_state
from kgzoo.training.trainer import Trainer

# After a checkpoint, training goes on for this many times as long as saving it took.
_WORK_PER_SAVE = 30


class Checkpoints:
    """The checkpoint file alone is enough to resume, and is replaced in one step. Several
    processes each have one, so they replace the whole folder."""

    def __init__(self, out: Path, run: Run, trainer: Trainer, begun: bool) -> None:
        self._out, self._run, self._trainer, self._group = out, run, trainer, trainer.model.group
        # Nor may one process replace only some of the files that several have left.
        self._begun = begun and not (out / UNFINISHED / part_name(CHECKPOINT, 1)).exists()
        self._due = 0.0
        self.final: dict[str, bytes] = {}
        """The last state, for the finished run."""

    def save_if_due(self) -> None:
        start = time.monotonic()
        if self._trainer.is_done:
            self.final = {CHECKPOINT: encode_state(self._trainer.state_dict())}
        elif self._group.first(lambda: start >= self._due):
            self.save()
            self._due = time.monotonic() + _WORK_PER_SAVE * (time.monotonic() - start)

    def save(self) -> None:
        state = self.final or {CHECKPOINT: encode_state(self._trainer.state_dict())}
        self._write(state | self._best(), anew=not self._begun or self._group.size > 1)

    def save_best(self) -> None:
        self._write(self._best(), anew=not self._begun)

    def _best(self) -> dict[str, bytes]:
        run, (history, weights) = self._run, self._trainer.kept()
        files = encode_weights(self._trainer.model, weights)
        if not self._group.rank:
            files[MANIFEST] = encode_manifest(
                run.settings, run.dataset, history, run.versions, False
            )
        return files

    def _write(self, own: dict[str, bytes], anew: bool) -> None:
        folder = self._out / UNFINISHED

        def write(files: dict[str, Content]) -> None:
            if anew:
                RUN_FOLDER.replace(folder, files | encode_dataset(self._run.dataset), True)
                (self._out / RESTARTED).unlink(missing_ok=True)
                return
            for name, content in files.items():
                write_file(folder / name, content, overwrite=True)

        try:
            write_together(self._group, self._out, own, write)
        except KgzooError as error:
            intact = "; the last checkpoint is intact, for --resume" * self._begun
            raise KgzooError(f"{error}{intact}") from error
        self._begun = True
