"""Facts as text, with all else that their file says."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from kgzoo.data.metadata import Metadata
from kgzoo.data.reader import Statement
from kgzoo.data.rows import Mask, Rows


@dataclass(frozen=True, eq=False)
class Statements:
    rows: Rows
    weights: NDArray[np.float64] | None = None
    """One for each row; NaN where a row has none."""
    is_false: Mask | None = None
    entities: Metadata = field(default_factory=Metadata)
    relations: Metadata = field(default_factory=Metadata)

    @classmethod
    def of(cls, statements: Iterable[Statement]) -> "Statements":
        return statements if isinstance(statements, Statements) else cls(Rows.of(statements))

    @classmethod
    def concat(cls, parts: Sequence["Statements"]) -> "Statements":
        if len(parts) == 1:
            return parts[0]
        weights = [np.full(len(x), np.nan) if x.weights is None else x.weights for x in parts]
        entities, relations = Metadata(), Metadata()
        for part in parts:
            entities, relations = part.entities | entities, part.relations | relations
        return cls(
            Rows.concat([part.rows for part in parts]),
            np.concatenate(weights) if any(x.weights is not None for x in parts) else None,
            np.concatenate([part.false_rows for part in parts]),
            entities,
            relations,
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[list[str]]:
        """The true ones."""
        return iter(self.rows.keep_rows(~self.false_rows))

    @property
    def false_rows(self) -> Mask:
        return np.zeros(len(self), bool) if self.is_false is None else self.is_false

    def keep_rows(self, rows: Mask) -> "Statements":
        return replace(
            self,
            rows=self.rows.keep_rows(rows),
            weights=None if self.weights is None else self.weights[rows],
            is_false=None if self.is_false is None else self.is_false[rows],
        )
