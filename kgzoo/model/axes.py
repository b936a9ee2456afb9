"""Which axes of a scorer's weights run over entities, relations or roles."""

from fnmatch import fnmatchcase
from typing import get_args

from torch import nn

from kgzoo.data.vocabulary import Sizes
from kgzoo.errors import KgzooError
from kgzoo.model.interfaces import Scorer
from kgzoo.model.table import Sort, Table


def label_axes(scorer: Scorer, sizes: Sizes) -> dict[str, dict[int, Sort]]:
    """By the weight's name and the axis's number. `sizes` are those that it was built for."""
    axes = {
        name: {**own}
        for name in scorer.state_dict()
        for pattern, own in scorer.axes.items()
        if fnmatchcase(name, pattern)
    }
    for name, table in scorer.named_modules(remove_duplicate=False):
        is_table = isinstance(table, Table | nn.Embedding) and "weight" in table.state_dict()
        if is_table and len(weight := table.get_parameter("weight")):
            rows: Sort | None = getattr(table, "rows", None)
            rows = "entities" if table is scorer.entities else rows
            if sort := rows or _by_length(name, len(weight), sizes):
                axes.setdefault(f"{name}.weight", {})[0] = sort
    return axes


def _by_length(name: str, length: int, sizes: Sizes) -> Sort | None:
    # A scorer keeps a row for roles even where the graph has none.
    sorts: list[Sort] = [x for x in get_args(Sort) if max(1, getattr(sizes, x)) == length]
    if len(sorts := [x for x in sorts if getattr(sizes, x)] or sorts) > 1:
        raise KgzooError(
            f"the scorer's table {name!r} may have a row for each of the {sorts[0]} or of the "
            f'{sorts[1]}; say which, as in Table(..., rows="{sorts[1]}")'
        )
    return sorts[0] if sorts else None
