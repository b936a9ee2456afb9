"""Short walks from a question's entities. A walk's pattern is the kinds of its links."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from kgzoo import expand_ranges
from kgzoo_patterns.graph import Graph
from kgzoo_patterns.places import Asked, extend, mix


@dataclass(frozen=True)
class Walks:
    """One entry for each walk. Those of a question lie together."""

    origin: Tensor
    """Its first entity's index among all that the questions give."""
    end: Tensor
    pattern: Tensor
    chance: Tensor
    """That of a random walker who follows the pattern."""
    link: Tensor
    parent: Tensor
    before: "Walks | None"


class Walker:
    """How far a question's walks spread depends on that question alone."""

    def __init__(self, graph: Graph, asked: Asked, most: int, hidden: Tensor | None) -> None:
        """`hidden` has a fact for each question, which its walks do not use."""
        self._graph, self._asked, self._most = graph, asked, most
        self._questions, self.given = asked.entities.shape
        self._hidden = None if hidden is None else hidden.repeat_interleave(self.given)
        origin = torch.arange(asked.entities.numel(), device=asked.entities.device)
        ends, kinds = asked.entities.flatten(), asked.kinds.flatten()
        self._start = Walks(origin, ends, kinds, graph.share.new_ones(len(ends)), ends, ends, None)

    def direct(self) -> Walks:
        """To the others in a fact. The pattern says which given entities it has, and where."""
        graph, asked = self._graph, self._asked
        walks = self._anywhere(self._start, self._most // 4)
        if self.given == 1:
            return walks
        question, fact = walks.origin // self.given, graph.fact[walks.link]
        matches = graph.members[fact, :, None] == asked.entities[question, None]
        walk, member, given = matches.nonzero().unbind(1)
        shared = mix(graph.places[fact[walk], member], asked.places[question[walk], given])
        pattern = mix(asked.open[question, 0], graph.arrival[walks.link], self.given)
        return replace(
            walks, pattern=pattern.index_add_(0, walk, shared), chance=walks.chance.sign()
        )

    def two_steps(self) -> Walks:
        return self._anywhere(self._anywhere(self._start, self._level(1, 2)), self._most // 2)

    def by_peers(self) -> Walks:
        """To an entity that shares a link with a given one, and on to its answers."""
        peers = self._back(self._anywhere(self._start, self._level(2, 5)), self._level(4, 5))
        is_other = peers.end != self._start.end[peers.origin]
        return self._as_asked(replace(peers, chance=peers.chance * is_other), self._most)

    def by_answers(self) -> Walks:
        """To a known answer, and on to the entities that share a link with it."""
        answers = self._as_asked(self._start, self._level(1, 3))
        return self._back(self._anywhere(answers, self._level(2, 3)), self._most)

    def facts_on(self, walks: Walks, chosen: Tensor) -> Tensor:
        """`[chosen, steps]`"""
        facts = []
        while walks.before is not None:
            facts.append(self._graph.fact[walks.link[chosen]])
            walks, chosen = walks.before, walks.parent[chosen]
        return torch.stack(facts[::-1], 1)

    def _level(self, numerator: int, denominator: int) -> int:
        return round(math.pow(self._most, numerator / denominator))

    def _anywhere(self, walks: Walks, most: int) -> Walks:
        graph = self._graph
        counts = self._affordable(walks, graph.link_count[walks.end], most)
        parent, link = expand_ranges(graph.first_link[walks.end], counts)
        moved = self._moved(walks, parent, link, walks.chance[parent] * graph.share[link])
        return replace(moved, pattern=extend(moved.pattern, graph.kind[link]))

    def _back(self, walks: Walks, most: int) -> Walks:
        return self._along(walks, self._graph.way_back[walks.link], most)

    def _as_asked(self, walks: Walks, most: int) -> Walks:
        kinds = self._start.pattern[walks.origin]
        return self._along(walks, self._graph.bundle(walks.end, kinds), most)

    def _along(self, walks: Walks, bundle: Tensor, most: int) -> Walks:
        counts = self._affordable(walks, self._graph.bundle_size[bundle], most)
        parent, link = expand_ranges(self._graph.bundle_start[bundle], counts)
        return self._moved(walks, parent, link, (walks.chance / counts).index_select(0, parent))

    def _affordable(self, walks: Walks, counts: Tensor, most: int) -> Tensor:
        """Each walk that can go on gets an equal part of the `most` for its question."""
        counts, question = counts * (walks.chance > 0), walks.origin // self.given
        alive = counts.new_zeros(self._questions).index_add_(0, question, counts.sign())
        return counts.clamp(max=(most // alive.clamp(min=1)).clamp(min=1)[question])

    def _moved(self, walks: Walks, parent: Tensor, link: Tensor, chance: Tensor) -> Walks:
        origin, pattern = (each.index_select(0, parent) for each in (walks.origin, walks.pattern))
        if self._hidden is not None:
            chance *= self._graph.fact.index_select(0, link) != self._hidden.index_select(0, origin)
        end = self._graph.target.index_select(0, link)
        return Walks(origin, end, pattern, chance, link, parent, walks)
