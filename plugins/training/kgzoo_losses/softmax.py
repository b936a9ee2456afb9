"""The softmax loss, sampled or full, with label smoothing."""

import math
from typing import Any

import torch
from torch import Tensor

from kgzoo import Candidates, FactTable, Loss
from kgzoo_losses import SoftmaxOptions

# The default smoothing is this over the mentions per entity, within the limits below.
_SMOOTHING_MENTIONS = 4.3
_LEAST_SMOOTHING, _MOST_SMOOTHING = 0.2, 0.65
_BITS = math.log2(math.e)


class Softmax(Loss):
    """Estimates the cross-entropy over all ids, and equals it when all are candidates."""

    def __init__(self, options: SoftmaxOptions, train: FactTable) -> None:
        super().__init__(options, train)
        given = options.label_smoothing
        self.smoothing = _smoothing_for(train) if given is None else given

    def __call__(self, scores: Tensor, candidates: Candidates, slot: str) -> Tensor:
        # Smoothing guards sparse entities from overfitting; at the other slots it only blurs.
        smoothing = self.smoothing if slot in ("head", "tail") else 0.0
        loss: Tensor = _CrossEntropy.apply(scores, candidates, smoothing)
        return loss


class _CrossEntropy(torch.autograd.Function):
    """Its gradient is the chances less the targets, which autograd finds in thrice the passes."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor, candidates: Candidates, smoothing: float) -> Tensor:
        own, negatives = candidates.of_answer(scores), candidates.negative_count()
        highest = scores.amax(1)
        # On a CPU, exp2 is faster than exp.
        odds = torch.add(highest[:, None] * -_BITS, scores, alpha=_BITS).exp2_()
        own_odds = candidates.of_answer(odds)
        others = candidates.rival_sum(odds.scatter_(1, candidates.answer, 0))
        total, negative_target = own_odds + others, smoothing / (negatives + 1)
        ctx.save_for_backward(
            odds, total, negative_target, negative_target * negatives - others / total
        )
        ctx.candidates, ctx.is_smoothed = candidates, smoothing > 0
        loss = total.log() + (highest - own)
        if not smoothing:
            return loss
        return loss + negative_target * (negatives * own - candidates.rival_sum(scores))

    @staticmethod
    def backward(ctx: Any, by_loss: Tensor) -> tuple[Tensor, None, None]:
        (odds, total, negative_target, own_slope), candidates = ctx.saved_tensors, ctx.candidates
        slope = torch.mul(odds, (by_loss / total)[:, None])
        if ctx.is_smoothed:
            slope.sub_((by_loss * negative_target)[:, None])
        slope.mul_(candidates.weight)
        own = (by_loss * own_slope)[:, None].to(slope.dtype)
        return slope.scatter_(1, candidates.answer, own), None, None


def _smoothing_for(train: FactTable) -> float:
    """The fewer facts an entity has, the sooner it overfits them."""
    _, mentions = train.entity_mentions()
    smoothing = _SMOOTHING_MENTIONS * int(mentions.bincount().count_nonzero()) / len(mentions)
    return min(max(smoothing, _LEAST_SMOOTHING), _MOST_SMOOTHING)
