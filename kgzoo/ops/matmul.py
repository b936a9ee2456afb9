"""The large matrix products, by the faster of torch's two libraries for a CPU.

torch takes MKL, which leaves AVX-512 unused on AMD's processors. There oneDNN is over twice as
fast, also in full float32.
"""

from functools import cache
from typing import Any, cast

import torch
from torch import Tensor

# oneDNN generates code for each new shape, which only a product of so many terms repays.
# Ranking repeats its shapes, and training seldom does.
_FEWEST_TERMS, _FEWEST_IN_TRAINING = 2**24, 2**26


def add_products(start: Tensor | None, left: Tensor, right: Tensor) -> Tensor:
    """`start + left @ right.mT`, as a new tensor. `start` has no more rows than `left`."""
    if right.dim() > 2:
        products: Tensor = _Batched.apply(left, right)
        return products if start is None else products + start
    fewest = _FEWEST_IN_TRAINING if left.requires_grad else _FEWEST_TERMS
    is_large = len(left) * right.numel() >= fewest
    if is_large and left.is_cpu and left.dtype == torch.float32 and _has_onednn():
        products = cast(Tensor, _ByOneDnn.apply(left, right))
        return products if start is None else products.add_(start)
    return left @ right.T if start is None else torch.addmm(start, left, right.T)


def squared_norms(vectors: Tensor) -> Tensor:
    """`[…, 1]`"""
    if vectors.requires_grad:  # a norm has no gradient at 0
        return (vectors * vectors).sum(-1, keepdim=True)
    norms: Tensor = torch.linalg.vector_norm(vectors, dim=-1, keepdim=True)
    return norms.square_()


class _Batched(torch.autograd.Function):
    """Autograd's own gradient for `right` is transposed in memory, and slow to copy."""

    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(left, right)
        return left @ right.mT

    @staticmethod
    def backward(ctx: Any, by_output: Tensor) -> tuple[Tensor, Tensor]:
        left, right = ctx.saved_tensors
        is_outer = left.shape[-2] == 1
        return by_output @ right, by_output.mT * left if is_outer else by_output.mT @ left


class _ByOneDnn(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, left: Tensor, right: Tensor) -> Tensor:
        ctx.save_for_backward(left, right)
        return _linear(left, right.contiguous())

    @staticmethod
    def backward(ctx: Any, by_output: Tensor) -> tuple[Tensor, Tensor]:
        (left, right), by_output = ctx.saved_tensors, by_output.contiguous()
        return _linear(by_output, right.contiguous().T), _linear(left.T, by_output.T).T


@cache
def _has_onednn() -> bool:
    """torch's operator is private. If it goes or changes its arguments, `@` does the work."""
    one = torch.ones(1, 1, dtype=torch.float32, device="cpu")
    try:
        _linear(one, one)
    except (AttributeError, RuntimeError, TypeError):
        return False
    return torch.backends.cpu.get_cpu_capability() == "AVX512"


def _linear(rows: Tensor, others: Tensor) -> Tensor:
    linear = torch.ops.mkldnn._linear_pointwise
    products: Tensor = linear(rows.contiguous(), others, None, "none", [], "")
    return products
