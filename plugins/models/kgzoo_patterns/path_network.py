"""A graph network that scores entities by the paths from a question, with no vector for any."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, layer_norm

from kgzoo_patterns.graph import Graph
from kgzoo_patterns.profiles import Profiles
from kgzoo_patterns.subgraphs import Questions, Subgraphs, SubgraphSampler, place_ids

_DIM, _LAYERS = 32, 6


class Surroundings:
    """What the network reads of a graph."""

    def __init__(self, graph: Graph, relations: int, roles: int, size: int) -> None:
        self.graph, self.sampler = graph, SubgraphSampler(graph, size)
        self.places = place_ids(graph.relations, graph.roles, relations)
        self.population = population = 2 * relations + roles
        self.profiles = Profiles(graph, self.places, population)
        first = graph.fact * self.places.shape[1]
        start, end = (self.places.take(first + column) for column in (graph.start, graph.end))
        keys = (graph.relations.take(graph.fact) * population + start) * population + end
        keys, self.link_kinds = keys.unique(return_inverse=True)
        self.kinds = torch.stack(
            [
                keys // population**2 + 2 * population,
                keys // population % population,
                keys % population + population,
            ],
            1,
        )


class Edges(NamedTuple):
    """Sorted by source. Each has its reverse among them, so `back` gives those into each source."""

    starts: Tensor
    source: Tensor
    target: Tensor
    kind: Tensor
    weight: Tensor
    back_kind: Tensor
    back_weight: Tensor


class PathNetwork(nn.Module):
    def __init__(self, relations: int, roles: int) -> None:
        super().__init__()
        places, dim, layers = 2 * relations + roles, _DIM, _LAYERS

        def table(rows: int, width: int, spread: float) -> nn.Parameter:
            return nn.Parameter(spread * torch.randn(rows, width))

        self.by_place = table(places, dim, 0.1)
        self.by_degree = table(3, dim, 0.1)
        self.given, self.open = table(places, 2 * dim, 0.5), table(places, 2 * dim, 0.5)
        self.by_relation = table(relations, 2 * dim, 0.0)
        self.by_kind = table(2 * places + relations, layers * dim, 0.3)
        self.by_visits = table(2, dim, 0.3)
        self.from_given = nn.Linear(dim, dim)
        self.to_layers = nn.Linear(dim, (2 * layers + 2) * dim)
        self.updates = nn.ModuleList(nn.Linear(2 * dim, dim, bias=False) for _ in range(layers))
        self.readout = nn.Linear(dim, dim)
        self.last = nn.Linear(dim, 1)

    def profile(self, around: Surroundings, nodes: Tensor, hidden: Tensor | None = None) -> Tensor:
        sums, degrees = around.profiles.embed(self.by_place, nodes, hidden)
        size = degrees.to(sums).log1p()[..., None]
        counts = torch.cat([size, (size == 0).to(size), torch.ones_like(size)], -1)
        return torch.addcmul(counts @ self.by_degree, sums, (1 + size).reciprocal()).tanh()

    def forward(
        self, around: Surroundings, questions: Questions, subgraphs: Subgraphs
    ) -> tuple[Tensor, Tensor]:
        """The nodes' scores, and for each question a vector that scores any other's profile."""
        nodes, dim, is_given = subgraphs.nodes, _DIM, questions.entities >= 0
        profiles = self.profile(around, nodes, questions.hidden)
        row, column = is_given.nonzero().unbind(1)
        place = (nodes[row] == questions.entities[row, column, None]).byte().argmax(1)
        place += row * nodes.shape[1]
        asked = self.open[questions.open] + self.by_relation[questions.relation]
        seeds, parts = (self.given[questions.places[row, column]] + asked[row]).chunk(2, 1)
        parts = parts + self.from_given(profiles.flatten(0, 1)[place])
        query = parts.new_zeros(len(nodes), dim).index_add_(0, row, parts) / is_given.sum(1, True)
        prior, final, *by_layer = self.to_layers(query.tanh())[:, None].split(dim, 2)

        visits = subgraphs.visits.to(query)[..., None]
        visits = torch.cat([visits.clamp(min=1e-6).log() / 4 + 1.5, visits.clamp(max=1).sqrt()], 2)
        states = (profiles + visits @ self.by_visits).flatten(0, 1).index_add_(0, place, 4 * seeds)
        edges, kinds = _edges(around, subgraphs)
        filters = embedding_bag(kinds, self.by_kind, mode="sum")
        states = states.view_as(profiles)
        for update, own, gate, shift in zip(
            self.updates, filters.split(dim, 1), by_layer[::2], by_layer[1::2], strict=True
        ):
            heard = _Messages.apply((states * (1 + gate)).flatten(0, 1), own.contiguous(), edges)
            mixed = update(torch.cat([heard.view_as(states), states], 2)) + shift
            states = states + layer_norm(mixed, (dim,)).relu()
        scores = self.last((self.readout(states) + final).relu_()) + profiles @ prior.mT
        return scores[..., 0], prior[:, 0]


def _edges(around: Surroundings, subgraphs: Subgraphs) -> tuple[Edges, Tensor]:
    """With the distinct kinds that they have."""
    links = torch.stack([subgraphs.link, around.graph.reverse[subgraphs.link]])
    kinds = around.link_kinds[links]
    is_used = torch.zeros_like(around.kinds[:, 0], dtype=torch.bool).index_fill_(0, kinds[0], True)
    kinds = (is_used.cumsum(0) - 1)[kinds]
    # A link counts for less among many of its kind that reach the same node.
    arrivals = torch.stack([subgraphs.target, subgraphs.source]) * len(is_used) + kinds
    _, places, counts = arrivals.unique(return_inverse=True, return_counts=True)
    weights = (counts / 2).rsqrt()[places]
    sizes = subgraphs.source.bincount(minlength=subgraphs.nodes.numel())
    ends = sizes.cumsum(0) - sizes, subgraphs.source, subgraphs.target
    return Edges(*ends, kinds[0], weights[0], kinds[1], weights[1]), around.kinds[is_used]


class _Messages(torch.autograd.Function):
    """For each node, the weighted sum of its neighbours' states, each times its link's filter."""

    @staticmethod
    def forward(ctx: Any, states: Tensor, filters: Tensor, edges: Edges) -> Tensor:
        ctx.save_for_backward(states, filters)
        ctx.edges = edges
        heard = states.index_select(0, edges.target).mul_(filters.index_select(0, edges.back_kind))
        return _sums(heard, edges.starts, edges.back_weight)

    @staticmethod
    def backward(ctx: Any, by_sums: Tensor) -> tuple[Tensor, Tensor, None]:
        (states, filters), edges = ctx.saved_tensors, ctx.edges
        onward = by_sums.index_select(0, edges.target)
        by_states = _sums(
            filters.index_select(0, edges.kind).mul_(onward), edges.starts, edges.weight
        )
        onward.mul_(states.index_select(0, edges.source))
        kinds, order = edges.kind.sort(stable=True)
        starts = torch.searchsorted(kinds, torch.arange(len(filters), device=kinds.device))
        by_filters = embedding_bag(
            order, onward, starts, mode="sum", per_sample_weights=edges.weight[order].to(onward)
        )
        return by_states, by_filters, None


def _sums(rows: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
    every = torch.arange(len(rows), device=rows.device)
    return embedding_bag(every, rows, starts, mode="sum", per_sample_weights=weights.to(rows))
