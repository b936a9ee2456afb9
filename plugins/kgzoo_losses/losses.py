"""Softmax, binary cross-entropy, margin and self-adversarial losses."""

import torch
from torch import Tensor
from torch.nn.functional import relu, softplus

from kgzoo import Candidates, FactTable, Loss
from kgzoo_losses import SoftmaxOptions

# The default smoothing is this over the mentions per entity, within the limits below.
_SMOOTHING_MENTIONS = 4.3
_LEAST_SMOOTHING, _MOST_SMOOTHING = 0.2, 0.65


class Softmax(Loss):
    """Estimates the cross-entropy over all ids, and equals it when all are candidates."""

    def __init__(self, options: SoftmaxOptions, train: FactTable) -> None:
        super().__init__(options, train)
        given = options.label_smoothing
        self.smoothing = _smoothing_for(train) if given is None else given

    def __call__(self, scores: Tensor, candidates: Candidates, slot: str) -> Tensor:
        own = candidates.of_answer(scores)
        logits = (scores + candidates.weight.log()).scatter_(1, candidates.answer, own[:, None])
        loss = -candidates.of_answer(logits.log_softmax(1))
        # Smoothing guards sparse entities from overfitting; at the other slots it only blurs.
        if slot not in ("head", "tail"):
            return loss
        rivals = candidates.rivals()
        return loss + self.smoothing * rivals / (rivals + 1) * (own - candidates.rival_mean(scores))


class BinaryCrossEntropy(Loss):
    def __call__(self, scores: Tensor, candidates: Candidates, slot: str) -> Tensor:
        columns = scores.shape[1]
        negatives = (columns - 1) * candidates.rival_mean(softplus(scores))
        return (softplus(-candidates.of_answer(scores)) + negatives) / columns


class Margin(Loss):
    def __call__(self, scores: Tensor, candidates: Candidates, slot: str) -> Tensor:
        bar = candidates.of_answer(scores) - self.options.margin
        return candidates.rival_mean(relu(scores - bar[:, None]))


class SelfAdversarial(Loss):
    """Sun et al. (2019). No gradient flows through the negatives' weights."""

    def __call__(self, scores: Tensor, candidates: Candidates, slot: str) -> Tensor:
        logits = self.options.temperature * scores.detach() + candidates.weight.log()
        weights = logits.scatter_(1, candidates.answer, -torch.inf).softmax(1)
        scores = scores + self.options.margin
        negatives: Tensor = (weights * softplus(scores)).sum(1)
        return negatives.add(softplus(-candidates.of_answer(scores)))


def _smoothing_for(train: FactTable) -> float:
    """The fewer facts an entity has, the sooner it overfits them."""
    _, mentions = train.entity_mentions()
    smoothing = _SMOOTHING_MENTIONS * len(mentions.unique()) / len(mentions)
    return min(max(smoothing, _LEAST_SMOOTHING), _MOST_SMOOTHING)
