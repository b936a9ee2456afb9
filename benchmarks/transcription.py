"""HYPER² as the paper prints it, on geoopt, with none of kgzoo's own arithmetic.

It is the baseline of the benchmarks and, in float64, the oracle of the tests. A fact is a tuple
of ids (relation, head, tail, value, ...). The numbers in comments are the paper's equations.
"""

from collections import defaultdict

import torch
from torch import nn
from torch.nn import functional

from kgzoo import geoopt

POOLS = {"min": torch.amin, "max": torch.amax, "mean": torch.mean}


class Transcription(nn.Module):
    def __init__(self, entities, relations, dim=50, curvature=1.0, pool="min", combine="add"):
        super().__init__()
        self.relations, self.pool, self.combine = relations, POOLS[pool], combine
        self.ball = geoopt.PoincareBallExact(torch.tensor(curvature, dtype=torch.float64))
        width = dim if combine == "add" else 2 * dim
        self.points = geoopt.ManifoldParameter(
            1e-3 * torch.randn(entities, dim), manifold=self.ball
        )
        self.r = geoopt.ManifoldParameter(
            1e-3 * torch.randn(2 * relations, width), manifold=self.ball
        )
        self.w = nn.Parameter(torch.empty(2 * relations, width).uniform_(-1, 1))
        self.b_head = nn.Parameter(torch.zeros(entities, 1))
        self.b_tail = nn.Parameter(torch.zeros(entities, 1))

    def forward(self, relation, head, tail, *values):
        """Scores for id tensors that broadcast."""
        ball = self.ball

        def rows(table, ids):
            return functional.embedding(ids, table)

        qualifiers = [ball.logmap0(rows(self.points, value)) for value in values]
        h, t = (self.aggregate(rows(self.points, ids), qualifiers) for ids in (head, tail))
        stretched = ball.expmap0(rows(self.w, relation) * ball.logmap0(h))  # (4)
        distance = ball.dist(stretched, ball.mobius_add(t, rows(self.r, relation)))
        return (
            -(distance**2) + rows(self.b_head, head)[..., 0] + rows(self.b_tail, tail)[..., 0]
        )  # (13)

    def aggregate(self, point, qualifiers):
        if not qualifiers and self.combine == "add":
            return point
        entity = self.ball.logmap0(point)
        if self.combine == "add":
            joined = [entity + each for each in qualifiers]  # (6), (7)
        else:
            others = qualifiers or [torch.zeros_like(entity)]
            joined = [torch.cat(torch.broadcast_tensors(entity, each), -1) for each in others]
        return self.ball.expmap0(
            self.pool(torch.stack(torch.broadcast_tensors(*joined)), 0)
        )  # (8)–(11)

    def reciprocal(self, fact):
        relation, head, tail, *values = fact
        return (relation + self.relations, tail, head, *values)

    def optimizer(self, rate):
        learned = [each for each in self.parameters() if each.requires_grad]
        # On JF17K this is faster than SparseRiemannianSGD, which has to sort its gradients.
        return geoopt.optim.RiemannianSGD(learned, lr=rate)

    def corrupt(self, facts, negatives):
        """`[facts, 1 + negatives, columns]`: each fact, then copies with one column redrawn."""
        samples = facts[:, None].repeat(1, 1 + negatives, 1)
        column = torch.randint(facts.shape[1], (len(facts), negatives, 1), device=facts.device)
        entity = torch.randint_like(column, len(self.points))
        shift = torch.randint_like(column, 1, len(self.r))
        relation = (facts[:, None, :1] + shift) % len(self.r)
        samples[:, 1:].scatter_(2, column, torch.where(column == 0, relation, entity))
        return samples

    def loss(self, samples):
        """(14), for a list of tensors from `corrupt`."""
        scores = torch.cat([self(*each.unbind(2)) for each in samples])
        labels = torch.zeros_like(scores)
        labels[:, 0] = 1
        return functional.binary_cross_entropy_with_logits(scores, labels)

    def train_epoch(self, facts, optimizer, batch_size=128, negatives=100):
        """Algorithm 1."""
        facts = facts + [self.reciprocal(fact) for fact in facts]
        for batch in torch.randperm(len(facts)).split(batch_size):
            by_arity = defaultdict(list)
            for index in batch.tolist():
                by_arity[len(facts[index])].append(facts[index])
            groups = [torch.tensor(group, device=self.w.device) for group in by_arity.values()]
            optimizer.zero_grad()
            self.loss([self.corrupt(group, negatives) for group in groups]).backward()
            optimizer.step()

    @torch.no_grad()
    def rank(self, fact, column, removed=()):
        """The rank of `fact[column]` among all candidates but `removed`; ties count half."""
        if column == 1:
            return self.rank(self.reciprocal(fact), 2, removed)
        ids = [torch.tensor([each], device=self.w.device) for each in fact]
        population = len(self.points) if column else self.relations
        ids[column] = torch.arange(population, device=self.w.device)
        scores = self(*ids)
        rivals = torch.ones_like(scores, dtype=torch.bool)
        rivals[[fact[column], *removed]] = False
        target = scores[fact[column]]
        return 1 + float((scores[rivals] > target).sum() + (scores[rivals] == target).sum() / 2)


def from_hyper2(scorer, pool, combine):
    """A transcription with the weights, dtype and device of kgzoo's scorer."""
    (entities, dim), relations = scorer.entities.weight.shape, len(scorer.stretches.weight) // 2
    copy = Transcription(entities, relations, dim, scorer.options.curvature, pool, combine)
    copy.to(scorer.entities.weight)
    with torch.no_grad():
        copy.points.copy_(copy.ball.expmap0(scorer.entities.weight))
        copy.r.copy_(copy.ball.expmap0(scorer.translations.weight))
        copy.w.copy_(scorer.stretches.weight)
        copy.b_head.copy_(scorer.head_bias.weight[:, None])
        copy.b_tail.copy_(scorer.tail_bias.weight[:, None])
    return copy


def as_tuples(table):
    """The facts of a kgzoo `FactTable`, without their roles."""
    values, offsets = table.qualifiers[:, 1].tolist(), table.offsets.tolist()
    return [
        (relation, head, tail, *values[offsets[row] : offsets[row + 1]])
        for row, (head, relation, tail) in enumerate(table.triples.tolist())
    ]
