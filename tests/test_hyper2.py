"""HYPER² against the float64 transcription of the paper."""

import copy

import pytest
import torch
from torch.testing import assert_close

from kgzoo import geoopt
from kgzoo.model.queries import open_slot
from support import encoded, random_model, random_statements
from transcription import as_tuples, from_hyper2

COLUMNS = {"relation": 0, "head": 1, "tail": 2}


def both_scores(model, oracle, facts, slot, shared):
    """kgzoo's scores for one padded batch, and the oracle's, fact by fact."""
    rows = torch.arange(len(facts))[facts.widths >= (slot == "qualifier")]
    position = rows % facts.widths[rows].clamp(min=1)
    queries = open_slot(facts, rows, slot, int(facts.widths.max()), position)
    generator = torch.Generator().manual_seed(1)
    candidates = torch.randint(
        model.population(slot), (1 if shared else len(rows), 7), generator=generator
    )
    expected = []
    for fact, asked, ids in zip(
        as_tuples(facts[rows]), position, candidates.expand(len(rows), -1), strict=True
    ):
        columns = [torch.tensor([each]) for each in fact]
        columns[COLUMNS.get(slot, 3 + asked)] = ids
        expected.append(oracle(*columns))
    return model.score(queries, candidates), torch.stack(expected)


def assert_matches_oracle(
    widths, pool="min", combine="add", norm=0.6, curvature=1.0, dtype=torch.float64, tolerance=1e-7
):
    facts, vocabulary = encoded(random_statements(8, widths=widths))
    options = {"aggregator": pool, "combine": combine, "curvature": curvature}
    model = random_model(vocabulary.sizes, norm / curvature**0.5, dtype, **options)
    exact = copy.deepcopy(model.scorer).double()
    oracle = from_hyper2(exact, pool, combine)
    scorer = model.scorer
    tables = [
        scorer.entities,
        scorer.translations,
        scorer.stretches,
        scorer.head_bias,
        scorer.tail_bias,
    ]
    for slot in [*COLUMNS, "qualifier"][: 4 if max(widths) else 3]:
        for shared in True, False:
            actual, expected = both_scores(model, oracle, facts, slot, shared)
            assert_close(actual.double(), expected, rtol=tolerance, atol=tolerance)

            mix = torch.randn(expected.shape, generator=torch.Generator().manual_seed(2))
            ours = torch.autograd.grad((actual * mix).sum(), [table.weight for table in tables])
            theirs = list(
                torch.autograd.grad(
                    (expected * mix).sum(),
                    [oracle.points, oracle.r, oracle.w, oracle.b_head, oracle.b_tail],
                )
            )
            # The oracle's gradients are by points; kgzoo's are by their tangent vectors.
            for index, table in enumerate([exact.entities, exact.translations]):
                points = oracle.ball.expmap0(table.weight)
                (theirs[index],) = torch.autograd.grad(points, table.weight, theirs[index])
            for mine, reference in zip(ours, theirs, strict=True):
                bound = tolerance * float(reference.abs().max())
                assert_close(mine.double(), reference.view_as(mine), rtol=0, atol=bound)

            with torch.inference_mode():  # ranking writes in place
                assert_close(both_scores(model, oracle, facts, slot, shared)[0], actual.detach())


@pytest.mark.parametrize("combine", ["add", "concat"])
@pytest.mark.parametrize("pool", ["min", "max", "mean"])
@pytest.mark.parametrize("widths", [(0,), (1,), (2,), (3,), (4,), (0, 1, 2, 3, 4)], ids=str)
def test_every_aggregator_and_arity(widths, pool, combine):
    assert_matches_oracle(widths, pool, combine)


@pytest.mark.parametrize("curvature", [0.01, 0.5, 2.0, 10.0])
def test_other_curvatures(curvature):
    assert_matches_oracle((0, 1, 3), curvature=curvature)


@pytest.mark.parametrize("pool", ["min", "max", "mean"])
@pytest.mark.parametrize("norm", [1e-6, 1e-3])
def test_near_the_origin(norm, pool):
    assert_matches_oracle((0, 1, 3), pool, norm=norm, tolerance=1e-6)


@pytest.mark.parametrize("pool", ["min", "max", "mean"])
def test_near_the_boundary(pool):
    """Points at radius 0.96, whose sums reach past 0.9999."""
    assert_matches_oracle((0, 1, 3), pool, norm=2.0, tolerance=1e-6)


@pytest.mark.parametrize(("widths", "norm"), [((0, 1, 3), 7e-3), ((0, 1, 3), 1.0), ((0,), 3.1)])
def test_float32_stays_close_up_to_geoopts_float32_radius(widths, norm):
    assert_matches_oracle(widths, norm=norm, dtype=torch.float32, tolerance=2e-3)


def test_points_past_the_largest_radius_are_cut_as_geoopt_cuts_them():
    facts, vocabulary = encoded(random_statements(8, widths=(0,)))
    model = random_model(vocabulary.sizes, norm=9.0)
    # At the origin, r cannot push a sum past that radius, where geoopt would cut it again.
    model.scorer.translations.weight.data.zero_()
    model.scorer.stretches.weight.data.fill_(0.0)
    actual, expected = both_scores(
        model, from_hyper2(model.scorer, "min", "add"), facts, "tail", True
    )
    assert_close(actual, expected, rtol=1e-6, atol=0)


@pytest.mark.parametrize("value", [0.0, 1e-20, 0.3, 3.0, 1e3])
def test_gradients_are_finite_for_equal_points_anywhere(value):
    facts, vocabulary = encoded(random_statements(8))
    model = random_model(vocabulary.sizes, dtype=torch.float32)
    model.scorer.entities.weight.data.fill_(value)
    model.scorer.translations.weight.data.zero_()
    model.scorer.stretches.weight.data.fill_(1)
    queries = open_slot(facts, torch.arange(8), "tail", 3)
    scores = model.score(queries, torch.arange(4)[None])
    scores.sum().backward()
    assert scores.isfinite().all()
    assert all(
        each.grad.isfinite().all() for each in model.scorer.parameters() if each.requires_grad
    )


def test_a_copy_keeps_its_manifold():
    table = copy.deepcopy(random_model(curvature=2.0, norm=50.0).scorer).entities
    assert isinstance(table.manifold, geoopt.PoincareBallExact)
    assert float(table.manifold.c) == pytest.approx(2.0)
    assert (2.0 * table.points().square().sum(1) < 1).all()


@pytest.mark.parametrize("learned", [False, True])
@pytest.mark.parametrize(
    "form", ["full", "no-stretch", "no-translation", "two-stretches", "swapped"]
)
def test_each_form_is_the_papers_distance_on_geoopt(form, learned):
    facts, vocabulary = encoded(random_statements(8, widths=(0,)))
    model = random_model(vocabulary.sizes, form=form, learn_curvature=learned, curvature=0.7)
    scorer, ball = model.scorer, model.scorer.entities.manifold
    for slot in COLUMNS:
        queries = open_slot(facts, torch.arange(len(facts)), slot, 0)
        ids = torch.arange(model.population(slot))[None]
        asked = queries.fill(ids)
        h, t = scorer.entities(asked.head), scorer.entities(asked.tail)
        w, w2, r = (
            table and table(asked.relation)
            for table in (scorer.stretches, scorer.tail_stretches, scorer.translations)
        )

        def moved(vector, r=r):
            return ball.mobius_add(ball.expmap0(vector), ball.expmap0(r))

        if form == "no-stretch":
            ends = ball.expmap0(h), moved(t)
        elif form == "no-translation":
            ends = ball.expmap0(w * h), ball.expmap0(t)
        elif form == "swapped":
            ends = moved(h), ball.expmap0(w * t)
        else:
            ends = ball.expmap0(w * h), moved(t if form == "full" else w2 * t)
        expected = scorer.head_bias(asked.head) + scorer.tail_bias(asked.tail) - ball.dist2(*ends)
        actual = model.score(queries, ids)
        assert_close(actual, expected, rtol=1e-5, atol=1e-5)
        with torch.inference_mode():
            assert_close(model.score(queries, ids), actual.detach())
        if learned:
            slopes = (torch.autograd.grad(each.sum(), ball.isp_c) for each in (actual, expected))
            assert_close(*slopes, rtol=1e-5, atol=1e-5)
