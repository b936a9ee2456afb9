"""ROC-AUC of true facts against as many random ones."""

__lazy_modules__ = ["sklearn.metrics"]

from dataclasses import replace

import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor

from kgzoo import Domains, FactTable, Model, score_each
from kgzoo_domains.sides import candidate_pools


def roc_auc(model: Model, facts: FactTable, domains: Domains) -> float:
    """By the scorer alone, since a reranker compares only the answers to one question."""
    model = model.without_reranker()
    both = FactTable.concat([facts, random_facts(facts, domains, model.sizes.relations)])
    scores = score_each(model, both.to(model.device), "tail").tolist()
    return float(roc_auc_score([1] * len(facts) + [0] * len(facts), scores))


def random_facts(facts: FactTable, domains: Domains, relations: int) -> FactTable:
    """For each fact, a uniform relation between random candidates for its head and its tail.

    Drawn from all entities, random facts could be told from true ones by their domains alone.
    """
    generator, within = torch.Generator().manual_seed(0), domains.of_facts(facts)

    def draw(below: int, count: int) -> Tensor:
        return torch.randint(below, (count,), generator=generator, device=facts.device)

    triples = draw(relations, len(facts))[:, None].repeat(1, 3)
    for end in 0, 2:
        for mine, pool in candidate_pools(domains, within, facts.triples[:, end]):
            triples[mine, end] = pool[draw(len(pool), int(mine.sum()))]
    return replace(facts, triples=triples)
