"""Which candidates complete a known fact."""

from dataclasses import replace

import torch
from torch import Tensor

from kgzoo.data.fact_table import FactTable, expand_ranges, group_rows
from kgzoo.model.queries import Queries, every_query


def known_answers(queries: Queries, known: FactTable, filter: str) -> tuple[Tensor, Tensor]:
    """Pairs (query, candidate) that `filter` removes, in order of query.

    The queries must have one number of qualifiers. The `triple` filter cannot tell a qualifier's
    candidates apart, since all leave the main triple as it is; there it acts as `fact` does.
    """
    nothing = known.offsets[:0]
    if filter == "none":
        return nothing, nothing
    if filter == "triple" and queries.slot != "qualifier":
        queries = replace(queries, facts=replace(queries.facts, qualifiers=()))
        width, rows = 0, torch.arange(len(known), device=known.device)
    else:
        width = sum(block.role.shape[2] for block in queries.facts.qualifiers)
        rows = (known.widths == width).nonzero()[:, 0]
    _, facts = every_query(known, rows, queries.slot, width)

    groups = group_rows(torch.cat([queries.keys(), facts.keys()]))
    asked, answered = groups[: len(queries)], groups[len(queries) :]
    answered, order = answered.sort()
    starts = torch.searchsorted(answered, asked)
    query, member = expand_ranges(starts, torch.searchsorted(answered, asked, right=True) - starts)
    return query, facts.answers[order[member], 0]
