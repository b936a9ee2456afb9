"""WD and MMD, and the warm start."""

import ot
import pytest
import torch
from torch.autograd import gradcheck
from torch.testing import assert_close

import kgzoo
from kgzoo.registry.settings import resolve
from support import same_weights, weights


def regularizer(name, domains, alpha=1, **options):
    """With float64 vectors that a test may replace, and the ids of each domain."""
    dataset, entities = kgzoo.load_data(domains), kgzoo.ComputedTable()
    generator, sides = torch.Generator().manual_seed(0), dataset.domains.membership[:, None]
    entities.weight = torch.randn(len(sides), 3, dtype=torch.float64, generator=generator) + sides
    made = resolve({"regularizer": name, f"{name}_weight": alpha, **options}).create(
        "regularizer", entities, dataset
    )
    return made, entities, dataset.domains.members(1), dataset.domains.members(2)


def with_gradient(function, vectors):
    leaf = vectors.clone().requires_grad_()
    value = function(leaf)
    return value.detach(), *torch.autograd.grad(value, leaf)


def penalty_of(made, ids):
    def penalty(vectors):
        made.entities.weight = vectors
        return made.penalty(ids)

    return penalty


def test_wd_has_the_value_and_gradient_of_pots_plan(domains):
    made, entities, first, second = regularizer(
        "wd", domains, alpha=2, epsilon=0.03, marginal_error=1e-6
    )
    start = entities.weight
    costs = ot.dist(start[first], start[second])
    plan = ot.sinkhorn(
        *(ot.unif(n, type_as=costs) for n in costs.shape), costs, 0.03 * float(costs.mean())
    )
    expected = with_gradient(
        lambda vectors: 2 * (plan * ot.dist(vectors[first], vectors[second])).sum(), start
    )
    value, gradient = with_gradient(penalty_of(made, torch.arange(len(start))), start)
    assert float(value) == pytest.approx(float(expected[0]), rel=1e-5)
    assert (gradient - expected[1]).norm() < 1e-4 * expected[1].norm()
    figures = made.end_epoch()
    assert 2 * figures["wd"] == pytest.approx(float(value)) and figures["marginal_error"] <= 1e-6


def test_the_plan_is_fixed_within_an_epoch_and_refreshed_after_it(domains):
    made, entities, first, _ = regularizer("wd", domains, alpha=1, marginal_error=0.01)
    penalty, start = penalty_of(made, torch.arange(len(entities.weight))), entities.weight
    shuffled = start.clone()
    own = first[made.dataset.domains.membership[first] == 1]
    shuffled[own] = start[own.flip(0)]  # the same cloud, under other ids
    before = penalty(start)
    assert penalty(shuffled) > 1.5 * before
    made.end_epoch()
    assert float(penalty(shuffled)) == pytest.approx(float(before), rel=0.03)


def test_mmd_is_the_direct_unbiased_formula(domains):
    made, entities, first, second = regularizer("mmd", domains, alpha=3)
    batch = torch.arange(0, len(entities.weight), 9)
    bandwidth = torch.cdist(entities.weight[first], entities.weight[second]).square().mean()
    x, y = (entities.weight[ids[torch.isin(ids, batch)]] for ids in (first, second))

    def kernel(a, b):
        return sum((-(a - b).square().sum() / (c * bandwidth)).exp() for c in (0.25, 0.5, 1, 2, 4))

    def mean(left, right):
        pairs = [
            (a, b)
            for i, a in enumerate(left)
            for j, b in enumerate(right)
            if left is not right or i != j
        ]
        return sum(kernel(*pair) for pair in pairs) / len(pairs)

    assert_close(made.penalty(batch.repeat(2)), 3 * (mean(x, x) + mean(y, y) - 2 * mean(x, y)))


@pytest.mark.parametrize("name", ["wd", "mmd"])
def test_gradients_pass_gradcheck(domains, name):
    made, entities, *_ = regularizer(name, domains, alpha=1)
    penalty = penalty_of(made, torch.arange(0, len(entities.weight), 7))
    assert gradcheck(penalty, entities.weight.clone().requires_grad_(), fast_mode=True)


@pytest.mark.parametrize("name", ["wd", "mmd"])
def test_a_batch_from_one_domain_is_no_error(domains, name):
    made, entities, *_ = regularizer(name, domains)
    lone = made.dataset.domains.only(1)[:1]
    assert all(
        each.isfinite().all() for each in with_gradient(penalty_of(made, lone), entities.weight)
    )


@pytest.mark.parametrize("scorer", ["rescal", "hyper2", "profile"])
@pytest.mark.parametrize("name", ["wd", "mmd"])
def test_each_draws_any_scorers_clouds_together(domains, scorer, name):
    def gap(alpha, seed):
        options = {
            "seed": seed,
            "epochs": 5,
            "dim": 8,
            "validate_every": 5,
            "warm_start": 0,
            f"{name}_weight": alpha,
        }
        run = kgzoo.train(domains, scorer=scorer, regularizer=name, **options)
        vectors = run.model.scorer.entities.weight.detach().double()
        x, y = (vectors[run.dataset.domains.members(domain)] for domain in (1, 2))
        costs = ot.dist(x, y)
        if name == "wd":
            return ot.emd2([], [], costs.numpy())
        pairs = (costs, -2), (ot.dist(x, x), 1), (ot.dist(y, y), 1)
        return sum(sign * (-each / costs.mean()).exp().mean() for each, sign in pairs)

    assert sum(gap(30, seed) for seed in range(3)) < 0.7 * sum(gap(0, seed) for seed in range(3))


@pytest.mark.parametrize("name", ["wd", "mmd"])
def test_one_graph_is_refused(name):
    with pytest.raises(kgzoo.KgzooError, match="compares two domains, but the synthetic demo"):
        kgzoo.train(regularizer=name)


def test_the_regularizer_and_validation_wait_for_the_warm_start(domains):
    run = kgzoo.train(
        domains, recipe="interdomain-paper", regularizer="wd", epochs=8, dim=8, validate_every=1
    )
    assert run.settings.values["wd_weight"] == 0.003  # the recipe's, not the option's
    for figure in "wd", "marginal_error", "valid_hits@10":
        assert [figure in epoch for epoch in run.history.epochs] == [False] * 2 + [True] * 6


def test_training_can_start_from_a_run(domains, domains_run):
    again = kgzoo.train(domains, start_from=domains_run.path, epochs=0, seed=5, device="cpu")
    assert same_weights(again, domains_run)
    moved = kgzoo.train(
        domains, start_from=domains_run.path, epochs=1, learning_rate=1e-5, device="cpu"
    )
    assert_close(weights(moved), weights(domains_run), atol=1e-4, rtol=0)
    with pytest.raises(kgzoo.KgzooError, match="has other weights"):
        kgzoo.train(domains, start_from=domains_run.path, dim=3)
    with pytest.raises(kgzoo.KgzooError, match="shares no entity or relation"):
        kgzoo.train(start_from=domains_run.path, drop_qualifiers="all")


def test_what_wd_keeps_for_its_backward_pass_does_not_grow_with_iterations(domains):
    run, kept, errors = kgzoo.train(domains, scorer="rescal", epochs=0), [], []
    for tolerance in 0.5, 1e-4:
        values = run.settings.values | {"regularizer": "wd", "marginal_error": tolerance}
        wd = resolve(values).create("regularizer", run.model.scorer.entities, run.dataset)
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda tensor, sizes=sizes: sizes.append(tensor.numel()), lambda _: None
        ):
            wd.penalty(torch.arange(run.model.sizes.entities))
        kept.append(sum(sizes))
        errors.append(wd.end_epoch()["marginal_error"])
    assert errors[1] < errors[0] / 10 and kept[0] == kept[1] > 0
