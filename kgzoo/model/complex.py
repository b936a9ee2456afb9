"""Products of complex vectors, whose rows hold the real parts and then the imaginary parts."""

import torch
from torch import Tensor

from kgzoo.model.vector import Vector


def turn(numbers: Tensor, real: Tensor, imaginary: Tensor | None = None) -> Vector:
    """`numbers` times `real + i·imaginary`, or times the complex rows given in their place."""
    if imaginary is None:
        real, imaginary = real.chunk(2, -1)
    own_real, own_imaginary = numbers.chunk(2, -1)
    if numbers.shape[-2] == real.shape[-2] == 1:  # with no candidates, there is no need to be lazy
        first = own_real * real - own_imaginary * imaginary
        return Vector(torch.cat([first, own_real * imaginary + own_imaginary * real], -1))
    quarter_turned = torch.cat([-own_imaginary, own_real], -1)
    by_real, by_imaginary = (Vector(torch.cat([part, part], -1)) for part in (real, imaginary))
    return Vector(numbers) * by_real + Vector(quarter_turned) * by_imaginary
