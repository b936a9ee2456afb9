"""Softmax, binary cross-entropy and margin losses."""

from torch import Tensor
from torch.nn.functional import relu, softplus

from kgzoo import Candidates, Loss


class Softmax(Loss):
    """Estimates the cross-entropy over all ids, and equals it when all are candidates."""

    def __call__(self, scores: Tensor, candidates: Candidates, slot: str) -> Tensor:
        own = candidates.of_answer(scores)
        logits = (scores + candidates.weight.log()).scatter_(1, candidates.answer, own[:, None])
        loss = -candidates.of_answer(logits.log_softmax(1))
        # Smoothing guards sparse entities from overfitting; at the other slots it only blurs.
        if slot not in ("head", "tail"):
            return loss
        rivals = candidates.rivals()
        smoothing: float = self.options.label_smoothing
        return loss + smoothing * rivals / (rivals + 1) * (own - candidates.rival_mean(scores))


class BinaryCrossEntropy(Loss):
    def __call__(self, scores: Tensor, candidates: Candidates, slot: str) -> Tensor:
        columns = scores.shape[1]
        negatives = (columns - 1) * candidates.rival_mean(softplus(scores))
        return (softplus(-candidates.of_answer(scores)) + negatives) / columns


class Margin(Loss):
    def __call__(self, scores: Tensor, candidates: Candidates, slot: str) -> Tensor:
        bar = candidates.of_answer(scores) - self.options.margin
        return candidates.rival_mean(relu(scores - bar[:, None]))
