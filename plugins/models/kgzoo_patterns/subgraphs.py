"""The part of a graph around each question: the entities that a random walk most often visits."""

from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from kgzoo import Queries, expand_ranges
from kgzoo_patterns.graph import Graph
from kgzoo_patterns.places import MOST_MEMBERS, find

# A walk goes on with this chance, as in personalised PageRank.
_DAMPING, _HOPS = 0.8, 5
_WALKS_PER_NODE = 8
# Of a hub's links, only the first are searched for neighbours that are in the subgraph.
_MOST_LINKS = 48


class Questions(NamedTuple):
    """B questions that each give up to G entities, padded with -1. Places are `place_ids`."""

    entities: Tensor  # [B, G]
    places: Tensor  # [B, G]
    open: Tensor  # [B]
    relation: Tensor  # [B]
    hidden: Tensor | None = None  # [B]: the group of facts that a question must not see


class Subgraphs(NamedTuple):
    """K nodes for each of B questions. Edges are sorted by source, and come in both directions."""

    nodes: Tensor  # [B, K]: ascending entities, padded with -1
    visits: Tensor  # [B, K]
    source: Tensor  # [edges]: places in the flattened `nodes`
    target: Tensor
    link: Tensor  # in the graph


def place_ids(relation: Tensor, roles: Tensor, relations: int) -> Tensor:
    """`[B, 2 + Q]`: each relation's head and tail have a number, and then each role."""
    return torch.cat([2 * relation, 2 * relation + 1, 2 * relations + roles.clamp(min=0)], 1)


def questions_of(queries: Queries, relations: int) -> Questions:
    facts = queries.facts
    roles = torch.cat([facts.relation[:, :0], *(x.role[:, 0] for x in facts.qualifiers)], 1)
    entities = torch.cat([facts.head, facts.tail, *(x.value[:, 0] for x in facts.qualifiers)], 1)
    places = place_ids(facts.relation, roles, relations)
    opened = {"head": 0, "tail": 1}.get(queries.slot, entities.shape[1] - 1)
    given = [column for column in range(entities.shape[1]) if column != opened][: MOST_MEMBERS - 1]
    return Questions(entities[:, given], places[:, given], places[:, opened], facts.relation[:, 0])


class SubgraphSampler:
    """What a question gets depends on that question alone, and never on chance."""

    def __init__(self, graph: Graph, size: int) -> None:
        self.graph, self.size = graph, min(size, graph.entities)
        position = graph.reverse - graph.first_link.take(graph.target)
        self._is_unsearched_back = position >= _MOST_LINKS

    @cached_property
    def _link_groups(self) -> Tensor:
        return self.graph.groups[self.graph.fact]

    @cached_property
    def _group_ends(self) -> tuple[Tensor, Tensor]:
        """Each group × entities + entity, ascending, with its number of links."""
        ends, counts = (self._link_groups * self.graph.entities + self.graph.target).unique(
            return_counts=True
        )
        return ends, counts

    def around(self, questions: Questions) -> Subgraphs:
        graph, count = self.graph, len(questions.open)
        cells, visits = self._most_visited(questions)
        question, entity = cells // graph.entities, cells % graph.entities
        sizes = question.bincount(minlength=count)
        place = expand_ranges(torch.arange(count, device=cells.device) * self.size, sizes)[1]
        owner, link = self._links(
            questions, question, entity, graph.link_count[entity].clamp(max=_MOST_LINKS)
        )
        found = find(cells, graph.target[link].add_(question[owner], alpha=graph.entities))
        kept = (found < len(cells)).nonzero()[:, 0]
        source, target, link = place[owner[kept]], place[found[kept]], link[kept]
        back = self._is_unsearched_back[link].nonzero()[:, 0]
        source, order = torch.cat([source, target[back]]).sort(stable=True)
        target = torch.cat([target, place[owner[kept[back]]]])[order]
        link = torch.cat([link, graph.reverse[link[back]]])[order]
        nodes = cells.new_full((count * self.size,), -1).index_copy_(0, place, entity)
        visits = visits.new_zeros(count * self.size).index_copy_(0, place, visits)
        return Subgraphs(nodes.view(count, -1), visits.view(count, -1), source, target, link)

    def shortest_paths(
        self, question: Questions, subgraph: Subgraphs
    ) -> dict[int, tuple[int, ...]]:
        """For one question: the facts on the way from its entities to each in its subgraph."""
        ends = subgraph.nodes[0, torch.stack([subgraph.source, subgraph.target])].tolist()
        links = list(zip(*ends, self.graph.fact[subgraph.link].tolist(), strict=True))
        paths: dict[int, tuple[int, ...]] = dict.fromkeys(question.entities[0].tolist(), ())
        while new := {
            b: (*paths[a], fact) for a, b, fact in links if a in paths and b not in paths
        }:
            paths |= new
        return paths

    def _most_visited(self, questions: Questions) -> tuple[Tensor, Tensor]:
        """Ascending cells, which are question × entities + entity, and their visits."""
        graph, is_given = self.graph, questions.entities >= 0
        question = is_given.nonzero()[:, 0]
        cells = questions.entities[is_given] + question * graph.entities
        mass = (1 / is_given.sum(1)).to(graph.share)[question]
        # The given entities come first, however many walks end elsewhere.
        parts = [(cells, mass + 1)]
        hidden_cells, hidden_links = self._hidden_links(questions)
        for hop in range(1, _HOPS + 1):
            question, entity = cells // graph.entities, cells % graph.entities
            links, walks = graph.link_count[entity], (mass * (_WALKS_PER_NODE * self.size)).long()
            degree = links - hidden_links[find(hidden_cells, cells)]
            affordable = walks.where(walks < degree, links)
            owner, link = self._links(questions, question, entity, affordable)
            reached = graph.target[link].add_(question[owner], alpha=graph.entities)
            cells, mass = _summed(reached, (mass / degree)[owner])
            parts.append((cells, mass * _DAMPING**hop))
        cells, visits = _summed(*map(torch.cat, zip(*parts, strict=True)))
        question = cells // graph.entities
        # A positive float's bits sort as it does.
        order = (question << 32).sub_(visits.float().view(torch.int32)).argsort(stable=True)
        sizes = question.bincount(minlength=len(is_given))
        best = expand_ranges(pad(sizes.cumsum(0), (1, -1)), sizes.clamp(max=self.size))[1]
        chosen = torch.zeros_like(cells, dtype=torch.bool).index_fill_(0, order[best], True)
        return cells[chosen], visits[chosen]

    def _hidden_links(self, questions: Questions) -> tuple[Tensor, Tensor]:
        """The ascending cells that have any, and their numbers, followed by 0 for all others."""
        entities, hidden = self.graph.entities, questions.hidden
        if hidden is None:
            return questions.open[:0], questions.open.new_zeros(1)
        ends, counts = self._group_ends
        first, end = (torch.searchsorted(ends, x * entities) for x in (hidden, hidden + 1))
        question, entry = expand_ranges(first, end - first)
        return question * entities + ends[entry] % entities, pad(counts[entry], (0, 1))

    def _links(
        self, questions: Questions, question: Tensor, entity: Tensor, counts: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Those first links of each entity that are not hidden, each with its entity's index."""
        owner, link = expand_ranges(self.graph.first_link[entity], counts)
        if questions.hidden is None:
            return owner, link
        kept = (self._link_groups[link] != questions.hidden[question][owner]).nonzero()[:, 0]
        return owner[kept], link[kept]


def _summed(cells: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    cells, places = cells.unique(return_inverse=True)
    return cells, values.new_zeros(len(cells)).scatter_add_(0, places, values)
