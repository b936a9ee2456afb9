"""The best-scoring triples between two domains, out of all that are possible."""

from itertools import product

import pandas as pd
import torch
from torch import Tensor
from tqdm import tqdm

from kgzoo.data.dataset import Dataset
from kgzoo.data.domains import FIRST, INTER, SECOND
from kgzoo.data.fact_table import HEAD, RELATION, TAIL
from kgzoo.errors import KgzooError
from kgzoo.evaluation.chunks import map_chunks, worker_count
from kgzoo.evaluation.scoring import CandidateScorer, require_finite
from kgzoo.model.facts import Facts
from kgzoo.model.model import Model
from kgzoo.model.queries import Queries
from kgzoo.registry.core_options import DEFAULT_MEMORY_MB

Scored = tuple[Tensor, Tensor]  # scores, and a triple for each


def likeliest_links(
    model: Model, dataset: Dataset, relation: str | None, top: int, progress: bool
) -> pd.DataFrame:
    # A reranker's log-probabilities compare only the answers to one question.
    model, domains = model.without_reranker(), model.domains
    assert domains is not None
    words, within = dataset.vocabulary, domains.of_facts(model.train)
    first, second = (model.train.triples[within == side, RELATION] for side in (FIRST, SECOND))
    if len(first) and len(second) and not torch.isin(first, second).any():
        raise KgzooError(
            "scores need relations that both domains have, and they share none; give equal labels "
            "to those that correspond, or train with --alignment or --names"
        )
    relations = range(len(words.relations)) if relation is None else [words.relations[relation]]
    known = dataset.known.to(model.device)
    known_links = known.triples[domains.of_facts(known) == INTER]
    sides = domains.only(FIRST)[:, None], domains.only(SECOND)[:, None]
    jobs = list(product(relations, (sides, sides[::-1])))
    workers = worker_count(model.device)

    def best_of_job(job: int) -> Scored:
        index, (heads, tails) = jobs[job]
        queries = Queries("tail", Facts(heads, torch.full_like(heads, index), heads), tails[:, 0])
        hidden = known_links[known_links[:, RELATION] == index]
        return _best_answers(model, queries, hidden, top, DEFAULT_MEMORY_MB / workers)

    found = map_chunks(best_of_job, range(len(jobs)), workers)
    best = next(found)
    for more in tqdm(found, "Scoring", len(jobs) - 1, False, disable=None if progress else True):
        best = _merged(best, more, top)
    scores, triples = best
    names = words.entities.names, words.relations.names, words.entities.names
    columns = zip(("head", "relation", "tail"), names, triples.T.tolist(), strict=True)
    table = pd.DataFrame({name: [labels[i] for i in ids] for name, labels, ids in columns})
    return table.assign(score=scores.cpu().numpy())


@torch.inference_mode()
def _best_answers(
    model: Model, queries: Queries, known: Tensor, top: int, memory_mb: float
) -> Scored:
    """Over all the queries, which have one relation, and less the `known` triples."""
    scorer, facts = CandidateScorer(model, queries, memory_mb), queries.facts
    known_pairs = known[:, HEAD] * model.sizes.entities + known[:, TAIL]
    best, bar = (torch.empty(0, device=model.device), known[:0]), -torch.inf
    for first in range(0, len(queries), scorer.rows):
        done = 0
        for scores in scorer.tiles(queries[first : first + scorer.rows], scorer.ids, True):
            values, rows, columns = _largest(scores, top + len(known), bar)
            rows, tails = first + rows, scorer.ids[done + columns]
            triples = torch.cat([facts.head[rows], facts.relation[rows], tails[:, None]], 1)
            new = ~torch.isin(triples[:, HEAD] * model.sizes.entities + tails, known_pairs)
            best, done = _merged(best, (values[new], triples[new]), top), done + scores.shape[1]
            bar = float(best[0][-1]) if len(best[0]) == top else bar
    return best


def _largest(scores: Tensor, count: int, bar: float) -> tuple[Tensor, Tensor, Tensor]:
    """Values, rows and columns that include the `count` largest scores above the bar."""
    tops, rows = require_finite(scores.amax(1)).topk(min(count, len(scores)))
    rows, width = rows[tops > bar], scores.shape[1]
    values, places = scores[rows].flatten().topk(min(count, len(rows) * width))
    return values, rows[places // width], places % width


def _merged(first: Scored, second: Scored, top: int) -> Scored:
    scores, order = torch.cat([first[0], second[0]]).sort(descending=True, stable=True)
    return scores[:top], torch.cat([first[1], second[1]])[order[:top]]
