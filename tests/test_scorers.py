"""Each scorer and penalty against its paper's formula, written directly, or against PyKEEN."""

import pytest
import torch
from pykeen.nn import modules
from torch.testing import assert_close

import kgzoo
from kgzoo import geoopt
from kgzoo.model.queries import open_slot
from kgzoo.registry.settings import resolve
from support import encoded, random_model, random_statements

TRIPLES = torch.cartesian_prod(torch.arange(12), torch.arange(3), torch.arange(12))


def as_complex(rows):
    return torch.complex(*rows.chunk(2, -1))


def rows_of(scorer, table, column):
    return getattr(scorer, table).weight[TRIPLES[:, column]]


def biases(s):
    return rows_of(s, "head_bias", 0) + rows_of(s, "tail_bias", 2)


def murp(s, h, t):
    ball = geoopt.PoincareBall(1.0).double()
    moved = ball.mobius_add(ball.expmap0(t), ball.expmap0(rows_of(s, "translations", 1)))
    return biases(s) - ball.dist(ball.expmap0(h * rows_of(s, "stretches", 1)), moved) ** 2


def roth(s, h, t):
    turned = as_complex(h) * torch.exp(1j * rows_of(s, "angles", 1))
    turned, shifts = torch.cat([turned.real, turned.imag], 1), rows_of(s, "translations", 1)
    math, k = geoopt.manifolds.stereographic.math, -rows_of(s, "curvatures", 1).exp().log1p()
    head, shift, tail = (math.expmap0(each, k=k[:, None]) for each in (turned, shifts, t))
    distance = math.dist(
        math.mobius_add(head, shift, k=k[:, None]), tail, k=k[:, None], keepdim=True
    )
    return biases(s) - distance[:, 0] ** 2


def mure(s, h, t):
    gap = h * rows_of(s, "stretches", 1) - t - rows_of(s, "translations", 1)
    return biases(s) - gap.square().sum(1)


REFERENCES = {
    "distmult": lambda s, h, t: modules.DistMultInteraction()(h, rows_of(s, "relations", 1), t),
    "complex": lambda s, h, t: modules.ComplExInteraction()(
        *map(as_complex, (h, rows_of(s, "relations", 1), t))
    ),
    "transe": lambda s, h, t: modules.TransEInteraction(s.norm)(h, rows_of(s, "relations", 1), t),
    "rotate": lambda s, h, t: modules.RotatEInteraction()(
        as_complex(h), torch.exp(1j * rows_of(s, "angles", 1)), as_complex(t)
    ),
    "mure": mure,
    "murp": murp,
    "roth": roth,
}


@pytest.mark.parametrize(
    "options",
    [{"scorer": name} for name in REFERENCES] + [{"scorer": "transe", "norm": 1}],
    ids=str,
)
def test_every_triple_in_every_slot(options):
    model = random_model(dim=6, reciprocal=False, **options)
    scorer = model.scorer
    for weight in scorer.parameters():
        weight.data *= 0.4
    ends = rows_of(scorer, "entities", 0), rows_of(scorer, "entities", 2)
    expected = REFERENCES[options["scorer"]](scorer, *ends).detach()
    facts = kgzoo.Facts(*TRIPLES.T[..., None])
    for slot, column in ("head", 0), ("relation", 1), ("tail", 2):
        with torch.inference_mode():
            scores = model.score(kgzoo.Queries(slot, facts), TRIPLES[:, column].unique()[None])
        assert_close(scores.gather(1, TRIPLES[:, [column]])[:, 0], expected, atol=1e-6, rtol=1e-6)


def test_m_transh_on_facts_of_any_arity():
    facts, vocabulary = encoded(random_statements(40))
    s = random_model(vocabulary.sizes, scorer="m-transh", reciprocal=False).scorer
    queries = open_slot(facts, torch.arange(40), "tail", 3)
    for row, score in enumerate(s.score(queries.facts)[:, 0]):
        fact = facts[torch.tensor([row])]
        head, relation, tail = fact.triples[0].tolist()
        normal = s.normals.weight[relation] / s.normals.weight[relation].norm()
        terms = [*zip(s.ends.weight[relation], s.entities.weight[[head, tail]], strict=True)]
        terms += [(s.roles.weight[relation, k], s.entities.weight[v]) for k, v in fact.qualifiers]
        terms.append((1, s.translations.weight[relation]))
        total = sum(a * (e - e @ normal * normal) for a, e in terms)
        assert_close(score, -total @ total)


def penalty(name, scorer):
    made = resolve({"penalty": name, "penalty_weight": 0.5}).create("penalty")
    return made(scorer, kgzoo.Facts(*TRIPLES.T[..., None]))


def assert_same_function(found, expected, scorer):
    assert_close(found, expected)
    weights = list(scorer.parameters())
    assert_close(torch.autograd.grad(found, weights), torch.autograd.grad(expected, weights))


def test_n3_cubes_the_moduli():
    s = random_model(dim=6, scorer="complex").scorer
    factors = rows_of(s, "entities", 0), rows_of(s, "relations", 1), rows_of(s, "entities", 2)
    expected = sum((as_complex(each).abs() ** 3).sum() for each in factors) / 2
    assert_same_function(penalty("n3", s), expected, s)


def test_dura_on_rescal():
    s = random_model(scorer="rescal").scorer
    h, r, t = rows_of(s, "entities", 0), rows_of(s, "relations", 1), rows_of(s, "entities", 2)
    expected = sum(x.square().sum() for x in (h, t, h[:, None] @ r, r @ t[..., None])) / 2
    assert_same_function(penalty("dura", s), expected, s)
    with pytest.raises(kgzoo.KgzooError, match="for bilinear scorers"):
        penalty("dura", random_model(dim=6, scorer="transe").scorer)


@pytest.mark.parametrize("name", ["n3", "dura"])
def test_a_penalty_shrinks_the_weights_in_training(name):
    options = {"scorer": "distmult", "dim": 8, "epochs": 3, "drop_qualifiers": "all"}
    plain, shrunk = (
        kgzoo.train(penalty=name, penalty_weight=weight, **options).vectors().abs().max(axis=None)
        for weight in (0, 0.3)
    )
    assert shrunk < 0.9 * plain


def sampler(name, facts, **options):
    made = resolve({"sampler": name, **options}).create("sampler", facts)
    made.prepare(facts)
    return made


def test_bernoulli_weighs_the_ends_by_tails_per_head_and_heads_per_tail():
    facts, _ = encoded([("hub", "has", f"n{i}") for i in range(3)] + [("n0", "is", "n1")])
    tph, hpt = 3, 1
    heads, tails = (
        sampler("bernoulli", facts).importance(open_slot(facts, torch.tensor([0, 3]), slot, 0))
        for slot in ("head", "tail")
    )
    assert heads.tolist() == [2 * tph / (tph + hpt), 1] and (heads + tails).tolist() == [2, 2]


def test_typed_negatives_are_all_the_other_entities_of_the_type():
    cities = [(f"person{i}", "lives_in", f"city{i % 4}") for i in range(8)]
    facts, words = encoded([*cities, ("person0", "is", "human")])
    queries = open_slot(facts, torch.arange(9), "tail", 0)
    drawn = sampler("typed", facts, typed_share=1, negatives=200).sample(queries, torch.ones(13))
    rivals = [{words.entities.names[index] for index in row} for row in drawn.ids[:, 1:].tolist()]
    assert rivals[:8] == [{f"city{n}" for n in range(4)} - {tail} for *_, tail in cities]
    assert rivals[8] == set(words.entities) - {"human"}  # alone of its type


def test_own_ends_are_rivals_in_their_own_questions():
    facts, _ = encoded([(f"a{i}", "r", f"b{i}") for i in range(500)])
    queries = open_slot(facts, torch.arange(20), "tail", 0)
    for own_ends, share, expected in (False, 1.0, 0), (True, 1.0, 20), (True, 0.5, 10):
        made = sampler("shared", facts, own_ends=own_ends, ends_share=share, negatives=1)
        ids = made.sample(queries, torch.full((1000,), 1e-3)).ids
        assert expected <= torch.isin(queries.facts.head, ids).sum() <= expected + 1


def test_the_self_adversarial_loss_is_pykeens():
    from pykeen.losses import NSSALoss

    scores = (3 * torch.randn(5, 8, generator=torch.Generator().manual_seed(0))).requires_grad_()
    drawn = kgzoo.Candidates(torch.arange(8)[None], torch.zeros(5, 1).long(), torch.ones(8))
    loss = resolve({"loss": "self-adversarial", "temperature": 0.5}).create("loss", None)
    found = loss(scores, drawn, "tail").mean()
    expected = 2 * NSSALoss(6, 0.5).process_slcwa_scores(scores[:, :1], scores[:, 1:])
    assert_close(found, expected)
    assert_close(torch.autograd.grad(found, scores), torch.autograd.grad(expected, scores))


def test_a_scorer_of_triples_refuses_qualifiers_and_an_odd_dimension():
    for name in REFERENCES:
        with pytest.raises(kgzoo.KgzooError, match="reads only triples"):
            kgzoo.train(scorer=name)
    with pytest.raises(kgzoo.KgzooError, match="--dim must be even"):
        kgzoo.train(scorer="complex", dim=5, drop_qualifiers="all")
