"""Undoes what exports do to gaps: they write NULL or NA, and turn 1999 into 1999.0."""

import logging
import re
from collections.abc import MutableMapping

import numpy as np

from kgzoo_readers.grid import Column, Grid, Ints
from kgzoo_readers.values import (
    FEWEST_ROWS,
    FLOATED,
    MISSING,
    NEVER_LABELS,
    NUMBER,
    TIME,
    all_match,
)

log = logging.getLogger("kgzoo.readers")

_COUNTRY_CODE = re.compile("[A-Z]{2}")


class Cleaner:
    """Gives the codes of a table's columns among `texts`, to which it adds."""

    def __init__(self, grid: Grid, earlier: MutableMapping[str, str]) -> None:
        self._grid, self._earlier = grid, earlier
        self.texts = list(grid.cells.texts)
        self.entities: Ints = np.zeros(0, np.int32)
        """The heads and tails, none of which marks a gap."""
        self._markers = {code: text for code, text in enumerate(self.texts) if text in MISSING}

    def add(self, text: str) -> int:
        self.texts.append(text)
        return len(self.texts) - 1

    def of_main_column(self, place: int, name: str) -> Ints:
        codes = self.of_pair_column(place)
        is_floated = bool(FLOATED.fullmatch(self.texts[codes[0]]))
        is_floated = is_floated and all(map(FLOATED.fullmatch, self._grid.column(place).values()))
        key = f"{name.lower()}=.0"
        if not is_floated:
            self._earlier.setdefault(key, "mixed" if self._has_floated(place) else "whole")
        elif self._earlier.setdefault(key, "whole") == "whole":
            return self._as_whole(codes)
        return codes

    def of_pair_column(self, place: int) -> Ints:
        codes = self._grid.codes(place)
        for code, text in self._markers.items():
            if text in NEVER_LABELS:
                codes[codes == code] = 0
        return codes

    def of_role_column(self, place: int, name: str) -> tuple[Ints, Ints]:
        """The rows that have a value, and its code."""
        column = self._grid.column(place)
        is_numeric = all_match(NUMBER, column) or all_match(TIME, column)
        present = [code for code in self._markers if (column.codes == code).any()]
        is_clear = is_numeric and len(column) >= min(FEWEST_ROWS, len(self._grid))
        gaps = [x for x in present if is_clear or self._is_gap(x, column, name)]
        column = column.without(gaps)
        return column.rows, self._as_whole(column.codes) if is_numeric else column.codes

    def _is_gap(self, code: int, column: Column, name: str) -> bool:
        """Among words, NA may be Namibia, and a table with empty cells has no need of None."""
        marker, key = self._markers[code], f"{name.lower()}={self._markers[code]}"
        if key not in self._earlier:
            is_text = self._grid.names is not None or len(column) < max(
                FEWEST_ROWS, len(self._grid)
            )
            is_text = is_text or (marker == "NA" and all_match(_COUNTRY_CODE, column))
            is_label = marker not in NEVER_LABELS and (is_text or code in self.entities)
            self._earlier[key] = "label" if is_label else "missing"
            if not is_label:
                log.info(
                    "%s: %s in the column %r is an empty cell.", self._grid.source, marker, name
                )
        return self._earlier[key] == "missing"

    def _has_floated(self, place: int) -> bool:
        column = self._grid.column(place)
        return all_match(NUMBER, column) and any(map(FLOATED.fullmatch, column.values()))

    def _as_whole(self, codes: Ints) -> Ints:
        distinct, picks = np.unique_inverse(codes)
        for index, code in enumerate(distinct.tolist()):
            if FLOATED.fullmatch(text := self.texts[code]):
                distinct[index] = self.add(text.removesuffix(".0"))
        return np.asarray(distinct[picks])
