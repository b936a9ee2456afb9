"""Negatives shared within groups of a batch."""

import pytest
import torch
from torch.testing import assert_close

import kgzoo
from kgzoo.model.queries import open_slot
from kgzoo.testing import assert_contract
from kgzoo_scorers.bilinear import DistMult
from synthetic import random_graph

MODELS = [
    *({"scorer": each.name} for each in kgzoo.components("scorer") if each.load().takes_groups),
    {"scorer": "transe", "norm": 1},
    {"aggregator": "mean", "combine": "concat"},
    {"scorer": "pykeen"},
]


@pytest.mark.parametrize("options", MODELS, ids=str)
def test_scores_and_gradients_are_those_of_each_facts_own_candidates(options):
    width = 2 if options.get("scorer", "roles") in ("roles", "hyper2", "m-transh") else 0
    graph = random_graph(40, 200, relations=6, qualifiers=width)
    model = kgzoo.untrained(graph, dim=6, device="cpu", **options).model
    weights = [each for each in model.scorer.double().parameters() if each.requires_grad]
    torch.manual_seed(0)
    for weight in weights:
        weight.data.add_(0.3 * torch.randn_like(weight))
    rows = (model.train.widths == width).nonzero()[:11, 0]
    for slot in kgzoo.SLOTS[: 4 if width else 3]:
        queries = open_slot(model.train, rows, slot, width, 0 * rows)
        ids = torch.randint(model.population(slot), (3, 5))
        found = []
        for candidates in ids, ids.repeat_interleave(4, 0)[:11]:
            scores = model.score(queries, candidates)
            slopes = torch.autograd.grad(scores.sin().sum(), weights, materialize_grads=True)
            found.append((scores, slopes))
        assert_close(*found)


@pytest.mark.parametrize("options", [{}, {"own_ends": True, "ends_share": 0.5}])
def test_the_sampler_keeps_its_contract(options):
    assert_contract("shared", "sampler", group_size=5, negatives=3, **options)


def test_a_scorer_that_counts_axes_from_the_front_is_told_so():
    class FromTheFront(DistMult):
        def score(self, facts):
            bias = self.relations(facts.relation).cumsum(2)[..., -1]
            return super().score(facts) + bias

    (problem,) = kgzoo.check(FromTheFront, timed=False).problems
    assert problem.startswith("groups:") and "takes_groups = False" in problem


def test_groups_learn_as_well_as_whole_batches():
    figures = [
        kgzoo.train(scorer="hyper2", epochs=30, **options).evaluate(split="train").metrics
        for options in ({}, {"group_size": 32, "negatives": 32})
    ]
    whole, grouped = (each.loc["head_tail", "mrr"] for each in figures)
    assert grouped > 0.9 * whole > 0.4


def test_groups_keep_to_their_domain(domains):
    run = kgzoo.untrained(domains, scorer="rescal", group_size=4, negatives=3, own_ends=True)
    facts, membership = run.model.train, run.model.domains.membership
    pool = (membership & 1).nonzero()[:, 0]
    rows = torch.isin(facts.triples[:, 2], pool).nonzero()[:30, 0]
    queries = kgzoo.Queries("tail", open_slot(facts, rows, "tail", 0).facts, pool)
    frequency = torch.full(membership.shape, 1 / len(membership))
    drawn = run.settings.create("sampler", facts).sample(queries, frequency)
    assert len(drawn.ids) == 8 and torch.isin(drawn.ids, pool).all()
    assert drawn.of_answer(drawn.ids.repeat_interleave(4, 0)[:30]).equal(queries.answers[:, 0])
