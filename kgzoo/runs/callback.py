"""The hook for those who follow a training, such as experiment trackers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from kgzoo.runs.run import Run


class Callback:
    """Only the first of several processes has one."""

    component_kind: ClassVar[str] = "callback"

    def __init__(self, options: Any, run: Run, out: Path | None) -> None:
        """`run` has the settings, the data and the first weights, and will be saved at `out`."""
        self.options, self.run, self.out = options, run, out

    def on_epoch(self, record: Mapping[str, float]) -> None:
        """Its `epoch`, `loss`, `seconds` and any validation figures.

        A resumed training first repeats the records of the epochs before it.
        """

    def on_end(self, error: BaseException | None) -> None:
        """Called once, also if the training fails. Otherwise `run` has its final weights."""
