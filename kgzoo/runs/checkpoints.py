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
from kgzoo.runs.tensor_file import CopiedFile, encode_state
from kgzoo.training.trainer import Trainer

# After a checkpoint, training goes on for this many times as long as saving it took.
_WORK_PER_SAVE = 30
# Several processes must agree on the time, which takes a message.
_STEPS_PER_VOTE = 64


class Checkpoints:
    """The checkpoint file alone is enough to resume, and is replaced in one step. Several
    processes each have one, so they replace the whole folder."""

    def __init__(self, out: Path, run: Run, trainer: Trainer, begun: bool) -> None:
        self._out, self._run, self._trainer, self._group = out, run, trainer, trainer.model.group
        # Nor may one process replace only some of the files that several have left.
        self._begun = begun and not (out / UNFINISHED / part_name(CHECKPOINT, 1)).exists()
        self._due, self._steps = 0.0, 0

    @property
    def last(self) -> dict[str, Content]:
        """This process's checkpoint, for the finished run."""
        name = part_name(CHECKPOINT, self._group.rank)
        return {CHECKPOINT: CopiedFile(self._out / UNFINISHED / name)}

    def after_epoch(self) -> None:
        if self._trainer.is_done or self._is_due():
            self._save()

    def after_step(self) -> None:
        self._steps += 1
        if (self._group.size == 1 or self._steps % _STEPS_PER_VOTE == 0) and self._is_due():
            self._trainer.require_finite()
            self._save()

    def _is_due(self) -> bool:
        return self._group.first(lambda: time.monotonic() >= self._due)

    def _save(self) -> None:
        start, state = time.monotonic(), encode_state(self._trainer.state_dict())
        self._write({CHECKPOINT: state, **self._best()}, not self._begun or self._group.size > 1)
        end, wanted = time.monotonic(), self._run.settings.train.checkpoint_every
        self._due = end + (_WORK_PER_SAVE * (end - start) if wanted is None else wanted)

    def save_best(self) -> None:
        self._write(self._best(), anew=not self._begun)

    def _best(self) -> dict[str, Content]:
        run, (history, weights) = self._run, self._trainer.kept()
        files = encode_weights(self._trainer.model, weights)
        if not self._group.rank:
            files[MANIFEST] = encode_manifest(
                run.settings, run.dataset, history, run.versions, False
            )
        return files

    def _write(self, own: dict[str, Content], anew: bool) -> None:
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
