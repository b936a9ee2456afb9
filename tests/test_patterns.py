"""Walks and votes against loops over the facts."""

from collections import Counter, defaultdict
from itertools import permutations

import pytest
import torch

from kgzoo.model.queries import open_slot
from kgzoo_patterns.graph import Graph
from kgzoo_patterns.places import Asked
from kgzoo_patterns.precision import PatternPrecision
from kgzoo_patterns.votes import cast_votes
from kgzoo_patterns.walks import Walker
from support import encoded, random_statements


def links_of(facts):
    """For each entity: (kind, target, fact)."""
    links = defaultdict(list)
    for row, (head, relation, tail) in enumerate(facts.triples.tolist()):
        pairs = facts.qualifiers[facts.offsets[row] : facts.offsets[row + 1]].tolist()
        members = [("head", head), ("tail", tail), *pairs]
        for (start, source), (end, target) in permutations(members, 2):
            links[source].append(((relation, start, end), target, row))
    return links


def back(kind):
    return kind[0], kind[2], kind[1]


def looped_walks(links, entity, asked, hidden):
    """By shape: (pattern, end, facts)."""

    def steps(source, kind=None):
        return [x for x in links[source] if x[2] != hidden and kind in (None, x[0])]

    return [
        [(k, a, (f,)) for k, a, f in steps(entity)],
        [((k, m), b, (f, g)) for k, a, f in steps(entity) for m, b, g in steps(a)],
        [
            (k, c, (f, g, h))
            for k, a, f in steps(entity)
            for _, b, g in steps(a, back(k))
            for _, c, h in steps(b, asked)
            if b != entity
        ],
        [
            (k, c, (f, g, h))
            for _, a, f in steps(entity, asked)
            for k, b, g in steps(a)
            for _, c, h in steps(b, back(k))
        ],
    ]


@pytest.mark.parametrize("seed", range(3))
def test_walks_and_votes_are_those_of_loops_and_never_use_the_hidden_fact(seed):
    facts, vocabulary = encoded(random_statements(40, seed, entities=20))
    entities, links = len(vocabulary.entities), links_of(facts)
    rows = (facts.widths == 0).nonzero()[:, 0]
    known = torch.zeros(len(rows), entities, dtype=torch.bool).index_fill_(1, torch.tensor(3), True)
    asked = Asked.of(open_slot(facts, rows, "tail", 0))
    walker = Walker(Graph(facts, entities), asked, 2**30, rows)
    votes, walks = cast_votes(walker, known)
    for question, row in enumerate(rows.tolist()):
        head, relation, _ = facts.triples[row].tolist()
        shapes = looped_walks(links, head, (relation, "head", "tail"), row)
        for expected, own, cast in zip(shapes, walks, votes, strict=False):
            mine = ((own.origin == question) & (own.chance > 0)).nonzero()[:, 0]
            along = map(tuple, walker.facts_on(own, mine).tolist())
            found = zip(own.end[mine].tolist(), along, strict=True)
            assert Counter(found) == Counter(walk[1:] for walk in expected)

            reached = {walk[:2] for walk in expected if walk[1] != 3}
            mine = cast.cell // entities == question
            assert sorted((cast.cell[mine] % entities).tolist()) == sorted(x[1] for x in reached)
            assert float(cast.share[mine].sum()) == pytest.approx(len({x[0] for x in reached}))


def test_a_hub_costs_no_more_than_the_limit_and_its_rare_links_come_first():
    star = [("hub", "has", f"leaf{leaf}") for leaf in range(3000)]
    facts, vocabulary = encoded([*star, ("hub", "is_led_by", "chief")])
    asked = Asked.of(open_slot(facts, torch.tensor([0]), "tail", 0))
    walker = Walker(Graph(facts, len(vocabulary.entities)), asked, 64, None)
    _, walks = cast_votes(walker, torch.zeros(1, len(vocabulary.entities), dtype=torch.bool))
    assert max(len(each.end) for each in walks) <= 64
    assert vocabulary.entities["chief"] in walks[0].end


def test_a_patterns_rate_is_its_hits_over_its_tries_and_some_doubt(monkeypatch):
    monkeypatch.setattr("kgzoo_patterns.precision._MERGED_AT", 2)
    record = PatternPrecision()
    trials = [([7, 9, 7], [1.0, 0, 1]), ([7], [0.0]), ([2, 9], [1.0, 0])]
    record.count(tuple(map(torch.tensor, trial)) for trial in trials)
    (loaded := PatternPrecision()).load_state_dict(record.state_dict())
    assert loaded(torch.tensor([7, 9, 2, 100])).tolist() == pytest.approx([2 / 7, 0, 1 / 5, 0])
