"""The optimisers against geoopt's and torch's."""

import pytest
import torch
from torch.nn.functional import normalize
from torch.testing import assert_close

from kgzoo import geoopt
from kgzoo.registry.settings import resolve


def create(name, weight, manifold, rate):
    return resolve({"optimizer": name, "learning_rate": rate}).create("optimizer", weight, manifold)


def ball_of(curvature):
    return geoopt.PoincareBallExact(torch.tensor(curvature, dtype=torch.float64))


def walk(name, reference, ball, norm, rate, dtype=torch.float64, steps=4):
    """Both optimisers' points after steps along the same random linear losses."""
    torch.manual_seed(0)
    tangents = norm * normalize(torch.randn(20, 6, dtype=torch.float64)) / ball.c.sqrt()
    points = geoopt.ManifoldParameter(ball.expmap0(tangents), manifold=ball)
    tangents = tangents.to(dtype)
    theirs, ours = reference([points], lr=rate), create(name, tangents, ball, rate)
    for _ in range(steps):
        points.grad = torch.randn_like(points)
        _, gradient = torch.autograd.functional.vjp(ball.expmap0, tangents.double(), points.grad)
        ours.step(torch.arange(20), gradient.to(dtype))
        theirs.step()
    return ball.expmap0(tangents.double()), points.detach()


@pytest.mark.parametrize("curvature", [0.3, 1.0, 4.0])
@pytest.mark.parametrize("norm", [1e-6, 0.5, 2.5])
@pytest.mark.parametrize(
    ("name", "reference"),
    [("rsgd", geoopt.optim.RiemannianSGD), ("radam", geoopt.optim.RiemannianAdam)],
)
def test_riemannian_steps_match_geoopt(name, reference, norm, curvature):
    assert_close(*walk(name, reference, ball_of(curvature), norm, 0.05), atol=1e-8, rtol=1e-6)


@pytest.mark.parametrize("norm", [0.0, 7e-3, 0.5, 2.5])
@pytest.mark.parametrize("rate", [1e-4, 0.3])
def test_rsgd_is_accurate_in_float32(norm, rate):
    walked = walk("rsgd", geoopt.optim.RiemannianSGD, ball_of(1.0), norm, rate, torch.float32)
    assert_close(*walked, atol=2e-6, rtol=1e-5)


@pytest.mark.parametrize("scale", [0.0, 1e-25, 1e6])
def test_rsgd_stays_on_the_ball_whatever_the_gradient(scale):
    torch.manual_seed(0)
    tangents = torch.linspace(0, 3.1, 20)[:, None] * normalize(torch.randn(20, 6))
    before = tangents.clone()
    create("rsgd", tangents, ball_of(1.0), 30.0).step(torch.arange(20), scale * torch.randn(20, 6))
    if scale < 1:
        assert_close(tangents, before)
    else:
        assert_close(tangents.norm(dim=1).tanh(), torch.full((20,), 0.996))


@pytest.mark.parametrize(
    ("name", "reference"),
    [("rsgd", torch.optim.SGD), ("radam", torch.optim.Adam), ("adagrad", torch.optim.Adagrad)],
)
def test_off_a_manifold_they_match_torch_and_leave_other_rows_alone(name, reference):
    torch.manual_seed(0)
    weight, rows = torch.randn(9, 3), torch.tensor([1, 4, 7])
    expected, touched = weight.clone(), weight[rows].requires_grad_()
    theirs, ours = reference([touched], lr=0.1), create(name, weight, None, 0.1)
    for _ in range(5):
        touched.grad = torch.randn(3, 3)
        ours.step(rows, touched.grad.clone())
        theirs.step()
    expected[rows] = touched.detach()
    assert_close(weight, expected)


@pytest.mark.parametrize("width, rate", [(10, 0.35), (50, 0.35), (200, 0.175)])
def test_hyper2s_adagrad_moves_a_wide_row_no_further_than_one_of_50(width, rate):
    ours, theirs = torch.zeros(3, width), torch.zeros(3, width, requires_grad=True)
    optimizer = resolve({"scorer": "hyper2"}).create("optimizer", ours, None)
    reference = torch.optim.Adagrad([theirs], lr=rate)
    for _ in range(3):
        theirs.grad = torch.randn(3, width)
        optimizer.step(torch.arange(3), theirs.grad.clone())
        reference.step()
    assert_close(ours, theirs.detach())
