"""What a run says about its two graphs as wholes: the likeliest links, and matching entities."""

from itertools import product

import pandas as pd
import torch
from torch import Tensor
from tqdm import tqdm

from kgzoo.data.dataset import Dataset
from kgzoo.data.domains import FIRST, INTER, SECOND, Domains
from kgzoo.data.fact_table import RELATION
from kgzoo.errors import KgzooError
from kgzoo.model.facts import Facts
from kgzoo.model.model import Model
from kgzoo.model.queries import Queries
from kgzoo.ranking.chunks import map_chunks, worker_count
from kgzoo.ranking.scoring import CandidateScorer, require_finite
from kgzoo.registry.core_options import DEFAULT_MEMORY_MB
from kgzoo.transport.sinkhorn import TransportPlan, mean_squared_distance

Scored = tuple[Tensor, Tensor]  # scores, and a triple for each


def two_domains(model: Model, purpose: str) -> Domains:
    if model.domains is None:
        raise KgzooError(f"{purpose} needs a run on two domains; this one has a single graph")
    return model.domains


def likeliest_links(
    model: Model, dataset: Dataset, relation: str | None, top: int, progress: bool
) -> pd.DataFrame:
    domains, words = two_domains(model, "links"), dataset.vocabulary
    relations = range(len(words.relations)) if relation is None else [words.relations[relation]]
    known = dataset.facts("train", "valid").to(model.device)
    known_links = known.triples[domains.of_facts(known) == INTER]
    sides = domains.only(FIRST), domains.only(SECOND)
    jobs = list(product(relations, (sides, sides[::-1])))
    workers = worker_count(model.device)

    def best_of_job(job: int) -> Scored:
        index, (heads, tails) = jobs[job]
        hidden = known_links[known_links[:, RELATION] == index]
        return _best_links(model, heads, index, tails, hidden, top, DEFAULT_MEMORY_MB / workers)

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
def _best_links(
    model: Model,
    heads: Tensor,
    relation: int,
    tails: Tensor,
    known: Tensor,
    top: int,
    memory_mb: float,
) -> Scored:
    relations = torch.full_like(heads, relation)[:, None]
    queries = Queries("tail", Facts(heads[:, None], relations, heads[:, None]), tails)
    scorer = CandidateScorer(model, queries, memory_mb)
    known_pairs = known[:, 0] * model.sizes.entities + known[:, 2]
    best, bar = (torch.empty(0, device=model.device), known[:0]), -torch.inf
    for first in range(0, len(heads), scorer.rows):
        done = 0
        for scores in scorer.tiles(queries[first : first + scorer.rows], tails, one_relation=True):
            # Soon few rows have a score above the bar, and only those are searched.
            rows = (require_finite(scores.amax(1)) > bar).nonzero()[:, 0]
            values, places = (
                scores[rows].flatten().topk(min(top + len(known), len(rows) * scores.shape[1]))
            )
            head, tail = (
                heads[first + rows[places // scores.shape[1]]],
                tails[done + places % scores.shape[1]],
            )
            new = ~torch.isin(head * model.sizes.entities + tail, known_pairs)
            triples = torch.stack([head, torch.full_like(head, relation), tail], 1)
            best, done = _merged(best, (values[new], triples[new]), top), done + scores.shape[1]
            bar = float(best[0][-1]) if len(best[0]) == top else bar
    return best


def _merged(first: Scored, second: Scored, top: int) -> Scored:
    scores, order = torch.cat([first[0], second[0]]).sort(descending=True, stable=True)
    return scores[:top], torch.cat([first[1], second[1]])[order[:top]]


@torch.no_grad()
def likeliest_matches(model: Model, dataset: Dataset, top: int, epsilon: float) -> pd.DataFrame:
    domains = two_domains(model, "matches")
    firsts, seconds = domains.only(FIRST), domains.only(SECOND)
    x, y = (require_finite(model.scorer.entities(ids)).flatten(1) for ids in (firsts, seconds))
    plan = TransportPlan.between(x, y, epsilon * (mean_squared_distance(x, y) or 1))
    shares, partners = plan.partners()
    # An entity of the smaller domain can take only part of its mass from any one of the larger.
    shares = (shares * max(1, len(y) / len(x))).clamp(max=1)
    distances = (x - y[partners]).norm(dim=1)
    names = dataset.vocabulary.entities.names
    table = pd.DataFrame(
        {
            "domain1": [names[index] for index in firsts.tolist()],
            "domain2": [names[index] for index in seconds[partners].tolist()],
            "share": shares.cpu().numpy(),
            "distance": distances.cpu().numpy(),
        }
    )
    return table.sort_values(["share", "distance"], ascending=[False, True], ignore_index=True)[
        :top
    ]
