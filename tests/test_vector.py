"""Lazy vectors against plain broadcasting."""

import operator

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from kgzoo import Vector, inner_products, turn
from kgzoo.ops import matmul

SHAPES = [(3, 1, 4), (3, 1, 4), (1, 5, 4), (1, 5, 4), (3, 5, 4), (1, 1, 4)]

expressions = st.recursive(
    st.integers(0, len(SHAPES) - 1),
    lambda inner: st.tuples(st.sampled_from([operator.add, operator.mul]), inner, inner),
    max_leaves=5,
)


def leaves():
    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator).double().requires_grad_() for shape in SHAPES]


def build(expression, values):
    if isinstance(expression, int):
        return values[expression]
    combine, left, right = expression
    return combine(build(left, values), build(right, values))


@given(st.lists(st.tuples(expressions, expressions), min_size=1, max_size=4))
def test_inner_products_and_their_gradients(pairs):
    tensors = leaves()
    lazy = [Vector(each) for each in tensors]
    actual = inner_products(*((build(x, lazy), build(y, lazy)) for x, y in pairs))
    expected = [(build(x, tensors) * build(y, tensors)).sum(-1) for x, y in pairs]
    assert_close(actual, expected)
    gradients = [
        torch.autograd.grad(
            sum(each.sin().sum() for each in results), tensors, materialize_grads=True
        )
        for results in (actual, expected)
    ]
    assert_close(*gradients)


@given(expressions, expressions)
def test_a_leading_axis_of_groups_broadcasts(x, y):
    tensors = [torch.stack([each, each.cos()]) for each in leaves()]
    lazy = [Vector(each) for each in tensors]
    (actual,) = inner_products((build(x, lazy), build(y, lazy)))
    expected = (build(x, tensors) * build(y, tensors)).sum(-1)
    assert_close(actual, expected)
    slopes = (
        torch.autograd.grad(z.sin().sum(), tensors, materialize_grads=True)
        for z in (actual, expected)
    )
    assert_close(*slopes)


@pytest.mark.parametrize("by", range(len(SHAPES)))
@pytest.mark.parametrize("numbers", [0, 2])
def test_turning_is_the_complex_product_to_the_second_derivative(numbers, by):
    pair = leaves()[numbers], leaves()[by]
    product = torch.mul(*(torch.complex(*each.chunk(2, -1)) for each in pair))
    for given_by in pair[1:], pair[1].chunk(2, -1):
        assert_close(turn(pair[0], *given_by).dense(), torch.cat([product.real, product.imag], -1))
    assert torch.autograd.gradcheck(lambda *x: turn(*x).dense(), pair, fast_mode=True)
    assert torch.autograd.gradgradcheck(lambda *x: turn(*x).dense(), pair, fast_mode=True)


@given(expressions, expressions)
def test_padded_vectors_add_up_to_their_concatenation(x, y):
    tensors = leaves()
    lazy = [Vector(each) for each in tensors]
    joined = build(x, lazy).pad(0, 4) + build(y, lazy).pad(4, 0)
    expected = torch.cat(torch.broadcast_tensors(build(x, tensors), build(y, tensors)), -1)
    assert_close(joined.dense(), expected)
    assert_close(inner_products((joined, joined))[0], expected.square().sum(-1))


@given(expressions, expressions, expressions)
def test_padded_vectors_multiply_with_whole_ones_and_with_other_paddings(x, y, z):
    tensors = leaves()
    lazy, wide = [Vector(each) for each in tensors], [each.repeat(1, 1, 2) for each in tensors]
    padded = build(x, lazy).pad(1, 0).pad(0, 3) - build(y, lazy).pad(4, 0)
    whole, pad = build(z, list(map(Vector, wide))), torch.nn.functional.pad
    expected = pad(build(x, tensors), (1, 3)) - pad(build(y, tensors), (4, 0))
    assert_close((whole * padded).dense(), build(z, wide) * expected)
    actual = inner_products((padded * whole, padded), (padded, whole))
    products = (expected * build(z, wide)) * expected, expected * build(z, wide)
    assert_close(actual, [each.sum(-1) for each in products])


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("start_shape", [None, (1, 700), (300, 1), (300, 700)])
def test_large_products_by_onednn_are_in_full_float32(start_shape, monkeypatch):
    monkeypatch.setattr(matmul, "_has_onednn", lambda: True)
    monkeypatch.setattr(matmul, "_FEWEST_IN_TRAINING", 0)
    torch.manual_seed(0)
    left, right = torch.randn(300, 200)[:, ::2], torch.randn(100, 700).T
    right[1::2] = right[0]
    results = []
    for dtype in torch.float32, torch.float64:
        factors = [each.to(dtype).detach().requires_grad_() for each in (left, right)]
        start = start_shape and torch.ones(start_shape, dtype=dtype)
        products = matmul.add_products(start, *factors)
        results.append([products, *torch.autograd.grad((products / 100).sin().sum(), factors)])
    assert_close(*results, check_dtype=False, atol=1e-4, rtol=1e-5)
    assert (results[0][0][:, 1:690:2] == results[0][0][:, :1]).all()


def test_large_products_do_without_torchs_private_operator(monkeypatch):
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    monkeypatch.setattr(matmul, "_has_onednn", matmul._has_onednn.__wrapped__)
    left, right = torch.randn(300, 100), torch.randn(700, 100)
    assert matmul.add_products(None, left, right).equal(left @ right.T)
