"""Binary cross-entropy, margin and self-adversarial losses."""

import torch
from torch import Tensor
from torch.nn.functional import relu, softplus

from kgzoo import Candidates, Loss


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
