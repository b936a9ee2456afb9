"""Min, max and mean, each added to the entity or concatenated with it."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from kgzoo import Aggregator, Vector


class _Pool(Aggregator):
    takes_groups = True

    @property
    def width(self) -> int:
        return self.dim if self.options.combine == "add" else 2 * self.dim

    def combine(self, entities: Sequence[Vector], pooled: Vector | None) -> Sequence[Vector]:
        if self.options.combine == "concat":
            entities = [entity.pad(0, self.dim) for entity in entities]
            pooled = pooled and pooled.pad(self.dim, 0)
        return entities if pooled is None else [entity + pooled for entity in entities]


class Mean(_Pool):
    def pool(self, vectors: Sequence[Tensor], present: Sequence[Tensor]) -> Vector:
        count = torch.cat(list(present), -2).sum(-2, keepdim=True).clamp(min=1).to(vectors[0].dtype)
        sums = [
            # An open qualifier stays lazy, so that its candidates need only matrix products.
            Vector(block.squeeze(-2)) * Vector(share.squeeze(-2))
            if block.shape[-2] == 1
            else Vector((block * share).sum(-2))
            for block, share in zip(vectors, (mask / count for mask in present), strict=True)
        ]
        return reduce(Vector.__add__, sums)


class _Extreme(_Pool):
    worst: float
    among: Callable[..., tuple[Tensor, Tensor]]
    between: Callable[..., Tensor]

    def pool(self, vectors: Sequence[Tensor], present: Sequence[Tensor]) -> Vector:
        fixed, *rest = vectors
        if fixed.shape[-3] > 1:  # the open qualifier is the only one
            return Vector(fixed.squeeze(-2))
        extreme = self.among(fixed.where(present[0], self.worst), -2)[0]
        if rest:
            return Vector(_Pairwise.apply(self.between, rest[0].squeeze(-2), extreme))
        return Vector(extreme.where(present[0].any(-2), 0))


class Min(_Extreme):
    worst, among, between = torch.inf, torch.min, torch.minimum


class Max(_Extreme):
    worst, among, between = -torch.inf, torch.max, torch.maximum


class _Pairwise(torch.autograd.Function):
    """`torch.minimum` or `maximum`, whose own backward pass, on boolean masks, is far slower."""

    @staticmethod
    def forward(ctx: Any, choose: Callable[..., Tensor], first: Tensor, second: Tensor) -> Tensor:
        chosen = choose(first, second)
        ctx.save_for_backward(first, chosen)
        return chosen

    @staticmethod
    def backward(ctx: Any, by_output: Tensor) -> tuple[None, Tensor, Tensor]:
        first, chosen = ctx.saved_tensors
        by_first = torch.eq(chosen, first, out=torch.empty_like(chosen)).mul_(by_output)
        return None, by_first, by_output.sum(-2, keepdim=True) - by_first.sum(-2, keepdim=True)
