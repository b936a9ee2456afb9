"""The interface between files and the core."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    import pandas as pd

    from kgzoo.data.rows import Rows

# Labels: head, relation, tail, then a role and a value for each qualifier.
Statement = Sequence[str]

MAX_QUALIFIERS = 256


class Reader(ABC):
    """Turns a file into statements. Bad input raises `KgzooError` with the file, line and cause."""

    component_kind: ClassVar[str] = "reader"
    positional_roles: ClassVar[bool] = False
    """True where a role only numbers a position, and so does not count as a relation."""
    is_guess = False
    """Set for training facts whose format nobody named. Then a file that only happens to parse
    should be refused."""
    root: Path | None = None
    """Set when the file is part of two graphs: the folder that holds all their files. A name that
    is local to a file must then be told from the same name in another."""

    def __init__(self, options: Any) -> None:
        self.options = options
        self.columns: dict[str, str] = {}
        """What was decided about the columns of this graph's earlier files. A reader adds to it,
        and a run saves it, so that a small file is read as the large one was."""

    @abstractmethod
    def read(self, path: Path) -> Iterable[Statement]:
        """The result may be `Statements`, which also hold weights, false facts, names and types."""

    def read_cells(self, path: Path, fewest_cells: int) -> "Rows | None":
        """For a format of tables: the rows of a file that holds no facts, its header included."""
        return None

    def read_pairs(self, path: Path) -> Iterable[tuple[str, str]]:
        """An alignment's pairs of labels: by default the ends of facts such as `a sameAs b`."""
        return [(statement[0], statement[2]) for statement in self.read(path)]

    def read_frame(self, frame: "pd.DataFrame") -> Iterable[Statement]:
        """Asked only of the reader that has the extension `*`."""
        raise NotImplementedError

    def read_numbers(self, path: Path) -> "pd.DataFrame":
        """A table of numbers, indexed by label. Asked only of that reader too."""
        raise NotImplementedError
