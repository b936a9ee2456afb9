"""Filtered ranks. Scores, filtering and counting all stay on the model's device."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise

import pandas as pd
import torch
from torch import Tensor
from tqdm import tqdm

from kgzoo.data.entity_types import EntityTypes
from kgzoo.data.fact_table import RELATION, FactTable, first_of_groups, group_rows
from kgzoo.distributed.group import ALONE, ProcessGroup
from kgzoo.evaluation.chunks import chunk_edges, map_chunks, worker_count
from kgzoo.evaluation.counting import count_ranks
from kgzoo.evaluation.scoring import CandidateScorer, require_finite
from kgzoo.model.known import KnownFacts
from kgzoo.model.model import Model
from kgzoo.model.queries import Queries, query_batches
from kgzoo.registry.core_options import DEFAULT_MEMORY_MB

_LEAST_MEMORY_MB = 16


def rank_facts(
    model: Model,
    facts: FactTable,
    known: FactTable,
    slots: Sequence[str],
    filter: str,
    memory_mb: float = DEFAULT_MEMORY_MB,
    progress: bool = False,
    types: EntityTypes | None = None,
    ties: str = "mean",
) -> pd.DataFrame:
    """One row for each query: its slot, its fact's row, arity and relation id, and its rank.

    With `types`, an entity is ranked among those that share a type with it.
    """
    facts = facts.to(model.device)
    filtered = KnownFacts(known.to(model.device).sharing_an_end(facts), filter)
    total = sum(len(facts.qualifiers) if slot == "qualifier" else len(facts) for slot in slots)
    parts = []
    hidden = None if progress and not model.group.rank else True
    with tqdm(total=total, desc="Ranking", unit="query", leave=False, disable=hidden) as bar:
        for index, slot in enumerate(slots):
            for rows, queries in _alike_queries(model, facts, slot, types):
                rank = partial(_rank, model, queries, filtered, ties, bar.update)
                ranks = _shrinking(rank, memory_mb, model.group)
                parts.append((rows, torch.full_like(rows, index), ranks))
    rows, indices, ranks = map(torch.cat, zip(*parts, strict=True))
    rows, order = rows.sort(stable=True)
    columns = {
        "fact": rows.cpu().numpy(),
        "slot": pd.Index(slots)[indices[order].cpu().numpy()],
        "arity": facts.widths[rows].cpu().numpy() + 2,
        "relation": facts.triples[rows, RELATION].cpu().numpy(),
        "rank": ranks[order].cpu().numpy(),
    }
    return pd.DataFrame(columns, copy=False)


def _alike_queries(
    model: Model, facts: FactTable, slot: str, types: EntityTypes | None
) -> Iterator[tuple[Tensor, Queries]]:
    """Groups with one number of qualifiers and one pool of candidates, and their facts' rows."""
    for rows, queries in query_batches(facts, slot):
        if slot == "relation":
            yield rows, queries
            continue
        for part, pool in model.task.candidate_pools(facts[rows], queries.answers[:, 0]):
            own = queries[part].within(pool)
            for mine, alike in (
                types.candidate_pools(own.answers[:, 0]) if types else [(slice(None), None)]
            ):
                yield rows[part][mine], own[mine].within(alike)


def _shrinking(rank: Callable[[float], Tensor], memory_mb: float, group: ProcessGroup) -> Tensor:
    """Tries smaller chunks if a GPU has less room. Several processes cannot start over."""
    while memory_mb > _LEAST_MEMORY_MB and group.size == 1:
        with suppress(torch.OutOfMemoryError):
            return rank(memory_mb)
        memory_mb /= 4
    return rank(memory_mb)


def _rank(
    model: Model,
    queries: Queries,
    known: KnownFacts,
    ties: str,
    advance: Callable[[int], object],
    memory_mb: float,
) -> Tensor:
    # Facts that ask the same question share one row of scores.
    groups = group_rows(queries.keys())
    questions = queries[first_of_groups(groups)]
    asked, order = groups.sort()
    # Several processes divide the candidates as they do the entities, or else the questions.
    by_candidate = ALONE if queries.slot == "relation" else model.holder
    by_chunk = ALONE if model.sharded else model.group
    if by_candidate.size > 1:
        every_id = torch.arange(model.sizes.entities, device=model.device)
        questions = replace(questions, pool=by_candidate.own(every_id))
    workers = 1 if model.sharded else worker_count(model.device)
    score = CandidateScorer(model, questions, memory_mb / workers)
    answers = score.columns[queries.answers[order, 0]]
    removed_from, removed = known.answers(questions)
    relations = questions.keys()[:, 0].cpu()
    edges = model.group.first(lambda: _edges(score, relations, asked, removed_from))
    removed = score.columns[removed]
    removed_from, removed = removed_from[removed >= 0], removed[removed >= 0]
    asked_parts, removed_parts = _parts(asked, edges), _parts(removed_from, edges)

    @torch.inference_mode()
    def rank_chunk(chunk: int) -> Tensor:
        first, end = edges[chunk : chunk + 2]
        one_relation = bool(relations[first] == relations[end - 1])
        mine, gone = asked_parts[chunk], removed_parts[chunk]
        if chunk % by_chunk.size != by_chunk.rank:
            return torch.zeros_like(answers[mine], dtype=torch.float64)
        model.prepare([questions[first:end].facts])
        return count_ranks(
            lambda columns: score.tiles(questions[first:end], score.ids[columns], one_relation),
            len(score.ids),
            asked=(asked[mine] - first, answers[mine]),
            filtered=(removed_from[gone] - first, removed[gone]),
            group=by_candidate,
            ties=ties,
        )

    ranked = []
    for ranks in map_chunks(rank_chunk, range(len(edges) - 1), workers):
        ranked.append(ranks)
        advance(len(ranks))
    return require_finite(by_chunk.sum(torch.cat(ranked)))[order.argsort()]


def _edges(score: CandidateScorer, relations: Tensor, asked: Tensor, removed: Tensor) -> list[int]:
    """Counting keeps only the scores of a chunk's answers and filtered ids, mostly few."""
    wide, edges = chunk_edges(relations, score.tile_rows), [0]
    parts = zip(pairwise(wide), _parts(asked, wide), _parts(removed, wide), strict=True)
    for (first, end), *own in parts:
        kept = min(sum(part.stop - part.start for part in own), len(score.ids))
        if (end - first) * kept > score.most_held:
            edges += range(first + score.rows, end, score.rows)
        edges.append(end)
    return edges


def _parts(ascending: Tensor, edges: Sequence[int]) -> list[slice]:
    """For each two neighbouring edges, the part of `ascending` that lies between them."""
    bounds = torch.searchsorted(ascending, ascending.new_tensor(edges)).tolist()
    return [slice(*pair) for pair in pairwise(bounds)]
