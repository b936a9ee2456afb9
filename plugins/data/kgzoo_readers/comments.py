"""Rows that are no part of a table: titles and comments."""

import logging
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgzoo_readers.grid import Grid, Mask

log = logging.getLogger("kgzoo.readers")

COMMENT = re.compile(r"\s*(#+|%+|//|```)")
MOST_TITLES = 19


def without_comments(grid: Grid, fewest_cells: int, has_header: bool) -> Grid:
    """`#python` and `# of rooms` may be labels, so a row that fits the table stays."""
    cells = grid.cells
    if not len(cells):
        return grid
    is_marked = pc.match_substring_regex(
        pa.array(cells.texts, pa.large_string()), f"^{COMMENT.pattern}"
    )
    marked = is_marked.to_numpy(zero_copy_only=False)[cells.column(0)]
    skipped = marked & (cells.lengths < fewest_cells)
    if not has_header:
        skipped |= _unlike_the_rest(grid, marked)
        if 0 < (first := int((~skipped & (cells.lengths > 1)).argmax())) <= MOST_TITLES:
            skipped[:first] = True
    example = " ".join(cells.row(row := int(skipped.argmax())))[:60]
    if skipped.any() and example != str(len(cells) - 1):  # OpenKE starts with a count of the rows
        more = f", and {skipped.sum() - 1:,} more" * bool(skipped.sum() > 1)
        log.info("%s is skipped as a title or comment: %r%s.", grid.place(row), example, more)
    return grid.keep_rows(~skipped)


def _unlike_the_rest(grid: Grid, marked: Mask) -> Mask:
    """Rows with a space after the mark that stand above the others and have none of their
    relations, or that are a fact with the mark put before it."""
    cells, unlike = grid.cells, np.zeros_like(marked)
    if not marked.any() or marked.all():
        return unlike
    first, second, top = cells.column(0), cells.column(1), marked.argmin()
    has_relation = np.isin(second, second[~marked])
    is_odd = (cells.lengths % 2 == 0) & ~np.isin(cells.lengths, cells.lengths[~marked])
    labels = {cells.texts[code] for code in np.unique(cells.keep_rows(~marked).codes).tolist()}
    for row in marked.nonzero()[0].tolist():
        if not (rest := COMMENT.sub("", cells.texts[first[row]], 1)):
            unlike[row] = grid.is_spaced and not (
                has_relation[row] and cells.lengths[row] == cells.lengths[top]
            )
        elif rest[0].isspace():
            unlike[row] = rest.strip() in labels or (
                (row < top or is_odd[row]) and not has_relation[row]
            )
    return unlike
