"""Products of complex vectors, whose rows hold the real parts and then the imaginary parts."""

from typing import Any

import torch
from torch import Tensor

from kgzoo.model.vector import Vector


def turn(numbers: Tensor, real: Tensor, imaginary: Tensor | None = None) -> Vector:
    """`numbers` times `real + i·imaginary`, or times the complex rows given in their place."""
    by = real if imaginary is None else torch.cat([real, imaginary], -1)
    if numbers.shape[-2] == by.shape[-2] == 1:
        return Vector(_Product.apply(numbers, by))
    own_real, own_imaginary = numbers.chunk(2, -1)
    quarter_turned = torch.cat([-own_imaginary, own_real], -1)
    by_real, by_imaginary = (Vector(torch.cat([part, part], -1)) for part in by.chunk(2, -1))
    return Vector(numbers) * by_real + Vector(quarter_turned) * by_imaginary


class _Product(torch.autograd.Function):
    """A third of the passes over memory that the lazy form and its gradient take."""

    @staticmethod
    def forward(ctx: Any, first: Tensor, second: Tensor) -> Tensor:
        ctx.save_for_backward(first, second)
        return _times(first, second)

    @staticmethod
    def backward(ctx: Any, by_output: Tensor) -> tuple[Tensor, Tensor]:
        first, second = ctx.saved_tensors
        return _times(by_output, second, conjugate=True), _times(by_output, first, conjugate=True)


def _times(numbers: Tensor, by: Tensor, conjugate: bool = False) -> Tensor:
    parts, sign = torch.unflatten(numbers, -1, (2, -1)), -1 if conjugate else 1
    real, imaginary = by.chunk(2, -1)
    product = parts * real[..., None, :]
    product[..., 0, :].addcmul_(parts[..., 1, :], imaginary, value=-sign)
    product[..., 1, :].addcmul_(parts[..., 0, :], imaginary, value=sign)
    return product.flatten(-2)
