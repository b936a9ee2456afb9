"""The loss that RESCAL was first proposed with."""

import torch
from torch import Tensor

from kgzoo import BatchLoss, Facts, KgzooError, Scorer
from kgzoo_rescal.scorer import Rescal


class Squared(BatchLoss):
    """`½ Σ_k ‖X_k − A R_k Aᵀ‖² + μ/2 · (‖A‖² + Σ_k ‖R_k‖²)`, where X is 1 at facts and else 0.

    An epoch's batches add up to exactly that. On two domains, X has no cells between them.
    """

    def __call__(self, scorer: Scorer, facts: Facts, share: float) -> Tensor:
        if not isinstance(scorer, Rescal):
            raise KgzooError("--loss squared is RESCAL's own; use it with --scorer rescal")
        entities, matrices = scorer.entities.weight, scorer.relations.weight
        blocks = [(1, torch.arange(len(entities), device=entities.device))]
        if domains := scorer.domains:  # the cells among shared entities are in both
            blocks = [(1, domains.members(1)), (1, domains.members(2)), (-1, domains.only(3))]
        squares = self.options.mu * (entities.square().sum() + matrices.square().sum())
        for sign, ids in blocks:
            if len(ids):
                squares = squares + sign * _squared_scores(scorer.vectors(ids), matrices)
        return (0.5 - scorer.score(facts)).sum() + share * squares / 2


def _squared_scores(vectors: Tensor, matrices: Tensor) -> Tensor:
    """`Σ_k ‖A R_k Aᵀ‖² = Σ_k ⟨G R_k, R_k G⟩` with `G = AᵀA`, so no score is computed."""
    gram = vectors.T @ vectors
    return ((gram @ matrices) * (matrices @ gram)).sum()
