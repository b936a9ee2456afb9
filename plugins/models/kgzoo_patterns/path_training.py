"""Trains the path network to find a graph's own facts, each hidden while it is asked for."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from kgzoo_patterns.learning import minimise
from kgzoo_patterns.path_network import PathNetwork, Surroundings
from kgzoo_patterns.places import find, mix
from kgzoo_patterns.subgraphs import Questions

BATCH_SIZE = 32
_NEGATIVES, _RATE, _WARM_UP = 128, 1e-2, 20
_EXCLUDED = -1e4
_GIVEN_AWAY_WEIGHT = 0.2


def train_paths(network: PathNetwork, around: Surroundings, steps: int) -> None:
    graph = around.graph
    sources = graph.members[graph.fact, graph.start]
    links = mix(sources, around.places[graph.fact, graph.end], graph.target)
    links = links[graph.members[graph.fact, 2:].lt(0).all(1)].sort().values

    def loss(batch: tuple[Questions, Tensor]) -> Tensor:
        questions, answers = batch
        subgraphs = around.sampler.around(questions)
        scores, prior = network(around, questions, subgraphs)
        # Entities outside the subgraph have only their profiles, and a sample stands for them all.
        drawn = torch.randint(graph.entities, (1, _NEGATIVES), device=answers.device)
        own = (network.profile(around, answers, questions.hidden)[:, 0] * prior).sum(1, True)
        others = prior @ network.profile(around, drawn)[0].T + math.log(graph.entities / _NEGATIVES)
        outside = torch.cat([answers, drawn.expand(len(answers), -1)], 1)
        ids = torch.cat([subgraphs.nodes, outside], 1)
        answer = (ids == answers).byte().argmax(1)

        is_triple = (questions.entities >= 0).sum(1, True) == 1
        asked = mix(questions.entities.amax(1, True), questions.open[:, None], ids)
        excluded = (ids < 0) | (ids == answers) | (is_triple & (find(links, asked) < len(links)))
        nodes = subgraphs.nodes.where(subgraphs.nodes >= 0, graph.entities)
        nearest = torch.searchsorted(nodes, outside).clamp(max=nodes.shape[1] - 1)
        excluded[:, nodes.shape[1] :] |= nodes.gather(1, nearest) == outside
        excluded.scatter_(1, answer[:, None], False)
        logits = torch.cat([scores, own, others], 1).masked_fill(excluded, _EXCLUDED)
        return cross_entropy(logits, answer)

    # A fact that its reverse gives away is the patterns' to find, so it is seldom asked for here.
    groups = around.graph.groups
    weights = torch.where(groups.bincount()[groups] > 1, _GIVEN_AWAY_WEIGHT, 1.0)
    batches = question_batches(around, steps, BATCH_SIZE, weights)
    minimise(network, loss, batches, steps, _RATE, _WARM_UP)


def question_batches(
    around: Surroundings, steps: int, size: int, weights: Tensor | None = None
) -> Iterator[tuple[Questions, Tensor]]:
    """Questions for an entity of a fact, with their answers. `weights` are the facts' chances."""
    graph = around.graph
    mentions = (graph.members >= 0).nonzero()
    drawn: list[Tensor] = []
    while sum(len(epoch) for epoch in drawn) < steps * size:
        epoch = mentions[torch.randperm(len(mentions), device=mentions.device)]
        if weights is not None:
            epoch = epoch[torch.rand_like(own := weights[epoch[:, 0]]) < own]
        drawn.append(epoch)
    for batch in torch.cat(drawn)[: steps * size].split(size):
        fact, column = batch.unbind(1)
        members, places = graph.members[fact], around.places[fact]
        given = members.scatter(1, column[:, None], -1)
        asked = around.places[fact, column], graph.relations[fact, 0]
        questions = Questions(given, places, *asked, around.graph.groups[fact])
        yield questions, members.gather(1, column[:, None])
