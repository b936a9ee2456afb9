"""Transport plans, against POT."""

import numpy as np
import ot
import pytest
import torch
from torch.testing import assert_close

from kgzoo import TransportPlan
from kgzoo_domains import kernels, sinkhorn
from kgzoo_domains.sinkhorn import mean_squared_distance


def clouds(n=90, m=70, dim=6, dtype=torch.float64, seed=0):
    generator = torch.Generator().manual_seed(seed)
    x, y = (torch.randn(count, dim, generator=generator, dtype=dtype) for count in (n, m))
    return x + 5, y * 0.7 + 5.5


def dense(plan):
    rows = torch.cat([block.to_dense() for _, block in plan.blocks()])
    return rows / len(rows)


def problem(x, y):
    return ot.unif(len(x)), ot.unif(len(y)), ot.dist(x.double().numpy(), y.double().numpy())


@pytest.fixture(params=["as it comes", "dense", "recomputed", "sparse"])
def kernel_kind(request, monkeypatch):
    monkeypatch.setitem(kernels._BLOCK, "cpu", 1)
    if request.param != "as it comes":
        monkeypatch.setattr(kernels, "_SPARSE_BELOW", 9 * (request.param == "sparse"))
    if request.param == "recomputed":
        monkeypatch.setattr(kernels, "_MOST_DENSE", 0)


@pytest.mark.parametrize("epsilon", [20, 1, 0.1])
def test_plan_cost_and_barycentres_are_pots(epsilon, kernel_kind):
    x, y = clouds()
    plan = TransportPlan.between(x, y, epsilon, tolerance=1e-8, iterations=10**5)
    a, b, costs = problem(x, y)
    expected = torch.from_numpy(ot.sinkhorn(a, b, costs, epsilon, numItermax=10**5, stopThr=1e-11))
    sent, received, mass, cost = plan.barycentres()
    assert (dense(plan) - expected).abs().sum() < 1e-5
    assert cost == pytest.approx(np.sum(expected.numpy() * costs), rel=1e-6)
    assert_close(
        (sent, received, mass),
        (len(x) * expected @ y, len(y) * expected.T @ x, torch.from_numpy(b)),
        atol=1e-4,
        rtol=0,
    )
    assert_close(plan.partners(), tuple((len(x) * expected).max(1)), atol=1e-4, rtol=0)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
@pytest.mark.parametrize("share", [1e-4, 1e-6])
def test_float32_at_small_epsilon_nears_exact_transport(scale, share):
    x, y = (scale * each for each in clouds(400, 300, 20, torch.float32))
    epsilon = share * mean_squared_distance(x, y)
    plan = TransportPlan.between(x, y, epsilon, tolerance=1e-3, iterations=2000)
    assert plan.barycentres()[-1] == pytest.approx(ot.emd2(*problem(x, y)), rel=1e-3)
    assert plan.marginal_error < 0.003


def test_the_reported_error_is_the_plans_own(kernel_kind):
    plan = TransportPlan.between(*clouds(), 1e-3, iterations=2)
    matrix = dense(plan)
    assert_close(matrix.sum(1), torch.full_like(matrix[:, 0], 1 / 90))
    assert 0.02 < plan.marginal_error == pytest.approx(float((matrix.sum(0) - 1 / 70).abs().sum()))


@pytest.mark.parametrize("drift", [0.02, 3])
def test_warm_starts_stay_as_good_as_cold_ones(drift):
    x, y = clouds(400, 300, 20, torch.float32)
    plan = TransportPlan.between(x, y, 3e-3)
    for step in range(5):
        y = y + drift * clouds(300, 1, 20, torch.float32, step + 1)[0].sub(5)
        plan = TransportPlan.between(x, y, 3e-3, start=plan.potential)
        assert plan.marginal_error < 0.03
    assert plan.barycentres()[-1] == pytest.approx(ot.emd2(*problem(x, y)), rel=0.01)


def test_equal_points_and_outliers_get_their_share():
    x, y = clouds(60, 60, dtype=torch.float32)
    x[:40], y[:30], y[-1] = 0, 0, 300
    plan = TransportPlan.between(x, y, 1e-4 * mean_squared_distance(x, y), iterations=1000)
    assert plan.marginal_error <= 0.01
    assert dense(plan)[:, -1].sum() == pytest.approx(1 / 60, rel=0.1)


def test_the_mean_squared_distance_is_that_of_all_pairs():
    x, y = clouds()
    assert mean_squared_distance(x, y) == pytest.approx(problem(x, y)[2].mean())


def test_checking_seldom_as_on_a_gpu_only_iterates_further(monkeypatch):
    errors = []
    for stride in 1, 10:
        monkeypatch.setitem(sinkhorn._STEPS_TO_A_CHECK, "cpu", stride)
        plan = TransportPlan.between(*clouds(), 1.0, tolerance=0.01, iterations=95)
        errors.append(float((dense(plan).sum(0) - 1 / 70).abs().sum()))
        assert plan.marginal_error == pytest.approx(errors[-1], abs=1e-6)
    assert errors[1] < errors[0] <= 0.01
