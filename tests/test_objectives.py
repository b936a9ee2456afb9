"""Samplers and losses."""

import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from kgzoo import Candidates, Facts, Queries
from kgzoo.registry.settings import resolve


def sample(name, answers, frequency, **options):
    ids = answers[:, None]
    sampler = resolve({"sampler": name, **options}).create("sampler", None)
    return sampler.sample(Queries("tail", Facts(ids, ids, ids)), frequency)


def loss(name, scores, candidates, slot="tail", **options):
    return resolve({"loss": name, **options}).create("loss", None)(scores, candidates, slot)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("population", [2, 30, 5000])
@pytest.mark.parametrize("name", ["uniform", "shared", "all"])
def test_the_answer_is_in_its_column_and_no_other(name, population):
    answers = torch.randint(population, (40,))
    candidates = sample(name, answers, torch.full((population,), 1 / population))
    ids = candidates.ids.expand(40, -1)
    assert torch.equal(candidates.of_answer(ids), answers)
    assert ((ids == answers[:, None]).sum(1) == 1).all()
    assert ids.min() >= 0 and ids.max() < population


def test_uniform_negatives_are_uniform():
    ids = sample("uniform", torch.full((400,), 2), torch.ones(5) / 5).ids[:, 1:]
    assert_close(
        ids.flatten().bincount() / 40_000,
        torch.tensor([0.25, 0.25, 0, 0.25, 0.25]),
        atol=0.01,
        rtol=0,
    )


def test_weighted_rivals_of_groups_estimate_the_sum_over_all_rivals():
    frequency = functional.normalize(1 / torch.arange(1.0, 301), p=1, dim=0)
    values, answers = frequency.sqrt(), frequency.multinomial(32 * 600, replacement=True)
    drawn = sample("shared", answers, frequency, negatives=24, group_size=32)
    assert drawn.ids.shape == (600, 56)
    estimate = drawn.rival_sum(values[drawn.ids].repeat_interleave(32, 0))
    assert (estimate / (values.sum() - values[answers])).mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("name", ["softmax", "margin", "self-adversarial"])
def test_a_group_loses_as_it_would_alone_without_its_repeats(name):
    frequency, options = (
        torch.rand(30).softmax(0),
        {"label_smoothing": 0.3} if name == "softmax" else {},
    )
    drawn = sample("shared", torch.randint(30, (23,)), frequency, negatives=9, group_size=8)
    scores = torch.randn(23, 30, requires_grad=True)
    ids = drawn.ids.repeat_interleave(8, 0)[:23]
    together = loss(name, scores.gather(1, ids), drawn, **options)
    alone = []
    for row, kept in enumerate(drawn.weight > 0):
        answer = kept[: drawn.answer[row, 0]].sum().view(1, 1)
        own = Candidates(ids[row, kept][None], answer, drawn.weight[row, kept])
        assert own.ids[0].equal(ids[row].unique())
        alone.append(loss(name, scores[row, own.ids], own, **options))
    assert not drawn.weight.all()
    assert_close(together, torch.cat(alone))
    assert_close(*(torch.autograd.grad(x.sum(), scores) for x in (together, torch.cat(alone))))


@pytest.mark.parametrize("name", ["uniform", "shared"])
def test_weighted_rivals_estimate_the_sum_over_all_rivals(name):
    frequency = functional.normalize(1 / torch.arange(1.0, 301), p=1, dim=0)
    values = frequency.sqrt()
    ratios = []
    for _ in range(600):
        answers = frequency.multinomial(32, replacement=True)
        candidates = sample(name, answers, frequency, negatives=24)
        estimate = (
            candidates.rival_mean(values[candidates.ids].expand(32, -1))
            * candidates.negative_count()
        )
        ratios.append((estimate / (values.sum() - values[answers])).mean())
    assert torch.stack(ratios).mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    ("slot", "smoothing"), [("head", 0.3), ("tail", 0.3), ("relation", 0.0), ("qualifier", 0.0)]
)
def test_the_full_softmax_is_cross_entropy(slot, smoothing):
    scores, answers = torch.randn(6, 9, requires_grad=True), torch.randint(9, (6,))
    actual = loss(
        "softmax", scores, sample("all", answers, torch.ones(9) / 9), slot, label_smoothing=0.3
    )
    expected = functional.cross_entropy(
        scores, answers, label_smoothing=smoothing, reduction="none"
    )
    assert_close(actual, expected)
    assert_close(*(torch.autograd.grad(each.sum(), scores) for each in (actual, expected)))


@pytest.mark.parametrize("sampler", ["shared", "uniform"])
@pytest.mark.parametrize("slot", ["tail", "relation"])
def test_the_sampled_softmaxs_gradient_is_its_slope(sampler, slot):
    frequency = torch.rand(40, dtype=torch.float64).softmax(0)
    drawn = sample(sampler, torch.randint(40, (5,)), frequency, negatives=6)
    scores = torch.randn(5, drawn.ids.shape[1], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(
        lambda x: loss("softmax", x, drawn, slot, label_smoothing=0.3), scores
    )


def test_the_sampled_softmax_nears_the_full_one():
    scores, answers, frequency = (
        torch.randn(8, 500),
        torch.randint(500, (8,)),
        torch.ones(500) / 500,
    )
    samples = [sample("uniform", answers, frequency, negatives=5000) for _ in range(40)]
    losses = [
        loss("softmax", scores.gather(1, each.ids), each, label_smoothing=0.2) for each in samples
    ]
    actual = torch.stack(losses).mean(0)
    expected = functional.cross_entropy(scores, answers, label_smoothing=0.2, reduction="none")
    assert_close(actual, expected, atol=0.015, rtol=0)


def test_binary_cross_entropy_and_margin_match_torch():
    candidates = sample("uniform", torch.randint(50, (6,)), torch.ones(50) / 50, negatives=10)
    scores = 3 * torch.randn(6, 11)
    labels = functional.one_hot(torch.zeros(6, dtype=torch.long), 11).float()
    assert_close(
        loss("bce", scores, candidates).mean(),
        functional.binary_cross_entropy_with_logits(scores, labels),
    )
    hinge = functional.margin_ranking_loss(
        scores[:, :1], scores[:, 1:], torch.ones(6, 10), margin=2.0
    )
    assert_close(loss("margin", scores, candidates, margin=2.0).mean(), hinge)
