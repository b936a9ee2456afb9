"""Each pattern has one vote on a question, which it splits among the candidates that it reaches."""

from typing import NamedTuple

import torch
from torch import Tensor

from kgzoo_patterns.places import mix
from kgzoo_patterns.walks import Walker, Walks

# Direct, two steps, by peers, by answers, and the set of all direct patterns to a candidate.
SHAPES = 5
_PATTERN_BITS, _SHAPE_BITS = 30, 3
_KEY_BITS = _PATTERN_BITS + _SHAPE_BITS


class Votes(NamedTuple):
    """Of one shape of walk. A voter is a pattern on a question."""

    patterns: Tensor  # [voters]
    voter: Tensor  # [votes], as are the rest
    cell: Tensor  # question × entities + candidate
    share: Tensor
    chance: Tensor
    example: Tensor  # one of its walks


def cast_votes(walker: Walker, known: Tensor) -> tuple[list[Votes], list[Walks]]:
    """`known`, `[B, entities]`, marks the candidates that get no vote."""
    walks = [walker.direct(), walker.two_steps(), walker.by_peers(), walker.by_answers()]
    votes, entities = [], known.shape[1]
    for shape, each in enumerate(walks):
        question = each.origin // walker.given if walker.given > 1 else each.origin
        votes.append(_tally(shape, question, each.end, each.pattern, each.chance, known))
    direct = votes[0]
    cells, places = direct.cell.unique(return_inverse=True)
    sets = torch.zeros_like(cells).index_add_(0, places, mix(direct.patterns)[direct.voter])
    equal = direct.chance.new_ones(len(cells))
    return [
        *votes,
        _tally(len(walks), cells // entities, cells % entities, sets, equal, known),
    ], walks


def _tally(
    shape: int, question: Tensor, end: Tensor, pattern: Tensor, chance: Tensor, known: Tensor
) -> Votes:
    entity_bits = known.shape[1].bit_length()
    cell = end.add(question, alpha=known.shape[1])
    counted = (chance.bool() & ~known.view(-1).index_select(0, cell)).nonzero()[:, 0]
    # Question, shape, pattern and candidate in one number, so that one sort groups them all.
    key = (pattern >> 20).bitwise_and_(2**_PATTERN_BITS - 1).add_(shape << _PATTERN_BITS)
    key = end.add(key.add_(question, alpha=2**_KEY_BITS), alpha=2**entity_bits)
    key, order = key.index_select(0, counted).sort(stable=True)
    order = counted.index_select(0, order)
    key, counts = key.unique_consecutive(return_counts=True)
    example = order.index_select(0, counts.cumsum(0).sub_(counts))
    chance = _sums(chance.index_select(0, order), torch.repeat_interleave(counts), len(key))
    voters, voter = (key >> entity_bits).unique_consecutive(return_inverse=True)
    share = chance / _sums(chance, voter, len(voters)).index_select(0, voter)
    return Votes(
        voters % 2**_KEY_BITS, voter, cell.index_select(0, example), share, chance, example
    )


def _sums(values: Tensor, group: Tensor, groups: int) -> Tensor:
    return values.new_zeros(groups).scatter_add_(0, group, values)
