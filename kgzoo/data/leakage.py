"""Test leakage: which facts give each other away.

Two facts do if they link the same two entities, in either direction, and either have the same
relation or a redundant relation links those entities too. A relation is redundant if most of its
pairs are also linked by another, as with inverse, duplicate and narrower relations.
"""

import torch
from torch import Tensor

from kgzoo.data.fact_table import RELATION, FactTable, first_of_groups, group_rows


def leakage_groups(facts: FactTable) -> Tensor:
    """Numbers the groups of facts that give each other away, from 0."""
    ends, relations = facts.triples[:, ::2], facts.triples[:, RELATION]
    pairs = group_rows(torch.stack(ends.aminmax(dim=1), 1))
    links = group_rows(torch.stack([pairs, relations], 1))
    first = first_of_groups(links)
    pair, relation = pairs[first], relations[first]
    redundant = _redundant_relations(pair, relation, int(ends.flatten().bincount().count_nonzero()))
    is_joined = torch.zeros_like(pair, dtype=torch.bool).index_fill_(
        0, pair[redundant[relation]], True
    )
    # Links are in order of their pair, so a group is a run of them.
    continues = is_joined[pair] & (pair == pair.roll(1))
    continues[0] = False
    return (~continues).cumsum(0)[links] - 1


def _redundant_relations(pair: Tensor, relation: Tensor, entities: int) -> Tensor:
    """From each distinct link's pair and relation. In a dense graph many pairs share relations by
    chance, so a relation must go half of the way from that share to all."""
    links_of_pair = pair.bincount()
    chance = len(links_of_pair) / (entities * (entities + 1) / 2)
    links = relation.bincount()
    shared = relation[links_of_pair[pair] > 1].bincount(minlength=len(links))
    return 2 * shared >= (1 + chance) * links


def is_given_away(facts: FactTable, learned: FactTable, *others: FactTable) -> Tensor:
    """For each of `facts`, whether one of the `learned` gives it away.

    `others` are the rest of the graph, which helps to tell which relations are redundant.
    """
    groups = leakage_groups(FactTable.concat([facts, learned, *others]))
    own, of_learned = groups[: len(facts)], groups[len(facts) : len(facts) + len(learned)]
    return torch.zeros_like(groups, dtype=torch.bool).index_fill_(0, of_learned, True)[own]
