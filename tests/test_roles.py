"""The roles scorer against its formula, written with whole matrices."""

from itertools import combinations

import pytest
import torch
from torch.testing import assert_close

from kgzoo.model.queries import open_slot
from kgzoo.registry.settings import resolve
from support import encoded, random_model, random_statements


def matrix(row):
    own, across = row.chunk(2)
    return own.diag() + across.diag().flip(1)


def by_formula(scorer, head, relation, tail, qualifiers):
    w = {name.removesuffix(".weight"): each for name, each in scorer.state_dict().items()}
    h, t = w["entities"][head], w["entities"][tail]
    xs = [
        (matrix(w["role_maps"][role]) @ w["entities"][value] + w["role_shifts"][role])
        / len(qualifiers) ** 0.5
        for role, value in qualifiers
    ]
    u = sum(xs, torch.zeros_like(h))
    query = matrix(w["head_to_tail"][relation]) @ h + matrix(w["values_to_tail"][relation]) @ u
    query += w["products"][relation] * h * u + w["usual_tails"][relation]
    return (
        query @ t
        + matrix(w["values_to_head"][relation]) @ u @ h
        + w["usual_values"][relation] @ u
        + sum(w["value_pairs"][relation] @ (x * y) for x, y in combinations(xs, 2))
        + sum(w["biases"][entity] for entity in [tail, *(value for _, value in qualifiers)])
        + 5 * w["loops"][relation] * (head == tail)
    )


@pytest.mark.parametrize("dim", [4, 5])
@pytest.mark.parametrize("slot", ["head", "relation", "tail", "qualifier"])
def test_every_slot_of_a_padded_batch_follows_the_formula(slot, dim):
    facts, vocabulary = encoded(random_statements(20))
    model = random_model(vocabulary.sizes, scorer="roles", dim=dim)
    rows = torch.arange(len(facts))[facts.widths >= (slot == "qualifier")]
    queries = open_slot(facts, rows, slot, int(facts.widths.max()), 0 * rows)
    ids = torch.arange(model.population(slot))
    expected = torch.empty(len(rows), len(ids), dtype=torch.float64)
    for line, row in enumerate(rows.tolist()):
        fact = dict(zip(["head", "relation", "tail"], facts.triples[row].tolist(), strict=True))
        pairs = facts.qualifiers[facts.offsets[row] : facts.offsets[row + 1]].tolist()
        for candidate in ids.tolist():
            if slot == "qualifier":
                pairs[0][1] = candidate
            else:
                fact[slot] = candidate
            expected[line, candidate] = by_formula(model.scorer, **fact, qualifiers=pairs)
    for candidates in ids[None], ids.expand(len(rows), -1):
        assert_close(model.score(queries, candidates), expected)


@pytest.mark.parametrize(
    ("given", "scorer", "reranker"),
    [
        ({}, "roles", "paths"),
        ({"loss": "bce", "dim": 8}, "roles", "paths"),
        ({"reranker": "none"}, "roles", "none"),
        ({"scorer": "hyper2"}, "hyper2", None),
        ({"scorer": "hyper2", "reranker": "patterns"}, "hyper2", "patterns"),
        ({"aggregator": "max"}, "hyper2", None),
        ({"curvature": 2}, "hyper2", None),
        ({"combine": "concat"}, "hyper2", None),
    ],
)
def test_it_is_the_default_unless_a_scorer_or_an_aggregator_is_named(given, scorer, reranker):
    values = resolve(given).values
    assert (values["scorer"], values.get("reranker")) == (scorer, reranker)
