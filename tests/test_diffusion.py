"""Ranks between two graphs through the entities that they share."""

import random

import pytest
import torch
from torch.nn.functional import normalize
from torch.testing import assert_close

import kgzoo
from kgzoo_profiles.diffusion import _priority_sample
from kgzoo_profiles.propagation import Propagation
from support import frame


def test_propagation_equals_products_of_dense_matrices():
    torch.manual_seed(0)
    entities, relations = 12, 3
    triples = torch.randint(entities, (60, 3)).remainder(torch.tensor([12, 3, 12])).unique(dim=0)
    links = torch.zeros(2 * relations, entities, entities)
    links[triples[:, 1], triples[:, 0], triples[:, 2]] = 1
    links[relations:] = links[:relations].mT
    degrees = links.sum((0, 2))
    step = links.sum(0) / (degrees[:, None] * degrees).sqrt()
    sizes = links.sum(1, keepdim=True)
    pairs = links * (entities / sizes.clamp(min=1)).log() * (sizes > 1)
    pairs = normalize(pairs.transpose(0, 1).flatten(1))
    alike, two = pairs @ pairs.T, step @ step

    def expected(given, slot):
        answers, known = links[slot], links[slot, given]
        votes = alike[given].square() * (torch.arange(entities) != given) @ answers
        return [
            *(step.matrix_power(steps)[given] for steps in (2, 3, 4)),
            alike[given],
            two[given] @ answers,
            votes / (votes.sum() + 0.05),
            votes / (answers.sum(0) + 1).sqrt(),
            known @ two,
            known @ alike / (known.sum() + 1).sqrt(),
        ]

    given, slots = torch.cartesian_prod(torch.arange(entities), torch.arange(2 * relations)).T
    found = torch.stack(list(Propagation(triples, entities, relations).features(given, slots)))
    wanted = [torch.stack(expected(*each)) for each in zip(given, slots, strict=True)]
    assert_close(found, torch.stack(wanted, 2))


def test_a_priority_sample_estimates_a_sum_without_bias():
    torch.manual_seed(0)
    log_weights, values = 2 * torch.randn(2000), torch.rand(2000)
    ids, log_chances = _priority_sample(log_weights.expand(500, -1), torch.full((500, 1), 7))
    assert (ids[:, 0] == 7).all()
    estimates = ((values * log_weights.exp())[ids] / log_chances.exp()).sum(1)
    assert estimates.mean() == pytest.approx(float(values @ log_weights.exp()), rel=0.01)


def clubs():
    """All clubs look alike, so only a path through a shared entity tells which is whose."""
    rng = random.Random(0)
    return frame(
        *[
            (f"person{club}-{person}", "likes", f"work{club}-{work}")
            for club in range(12)
            for person in range(20)
            for work in rng.sample(range(16), 8)
        ]
    )


def test_ranks_between_graphs_gain_from_shared_entities_and_ranks_within_stay(tmp_path):
    kgzoo.split_domains(clubs(), tmp_path / "two", size=230, overlap=0.2)
    runs = [
        kgzoo.train(tmp_path / "two", epochs=3, dim=8, reranker=name, out=tmp_path / str(name))
        for name in (None, "none")
    ]
    default, plain = (
        kgzoo.load(run.path).evaluate(slots="head,tail", control=False).to_dict()["metrics"]
        for run in runs
    )
    assert default["inter"]["hits@10"] > 0.8
    assert plain["inter"]["hits@10"] < 0.3
    assert default["intra"]["mrr"] == pytest.approx(plain["intra"]["mrr"], abs=0.01)
    assert runs[0].history.fitted_on == "train"
    assert runs[0].predict("person0-0", "likes", explain=True).support.map(len).any()


def test_graphs_that_share_nothing_get_no_reranker(tmp_path):
    kgzoo.split_domains(clubs(), tmp_path / "two", size=200)
    assert kgzoo.train(tmp_path / "two", epochs=1, dim=8).model.reranking is None
