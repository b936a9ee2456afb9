"""How much work the reranker gets, unless the user says."""

import math

from kgzoo import FactTable
from kgzoo_patterns.path_training import BATCH_SIZE

# The more entities, the further off an answer may lie, and the more there is to learn.
_ENTITIES_PER_NODE, _NODES = 100, (128, 400)
_ENTITIES_SQUARED_PER_STEP, _STEPS = 800**2, (150, 3000)
_FEWEST_ENTITIES_PER_NODE, _FEWEST_NODES = 8, 32
# With fewer mentions for each entity, short patterns find less and long paths matter more.
_USUAL_MENTIONS, _MOST_SPARSITY = 7, 2
# The index takes some 400 bytes for each mention, and a question takes time for each entity.
_MOST_MENTIONS, _MOST_ENTITIES = 6_000_000, 500_000


def is_affordable(facts: FactTable, entities: int) -> bool:
    return _mentions(facts) <= _MOST_MENTIONS and entities <= _MOST_ENTITIES


def subgraph_size(facts: FactTable, entities: int) -> int:
    least = _NODES[0] * _sparsity(facts, entities)
    nodes = round(min(max(entities / _ENTITIES_PER_NODE, least), _NODES[1]))
    return min(nodes, max(entities // _FEWEST_ENTITIES_PER_NODE, _FEWEST_NODES))


def training_steps(facts: FactTable, entities: int) -> int:
    least = _STEPS[0] * _sparsity(facts, entities) ** 2
    steps = round(min(max(entities**2 / _ENTITIES_SQUARED_PER_STEP, least), _STEPS[1]))
    return min(steps, math.ceil(_mentions(facts) / BATCH_SIZE))


def _sparsity(facts: FactTable, entities: int) -> float:
    return min(max(_USUAL_MENTIONS * entities / _mentions(facts), 1), _MOST_SPARSITY)


def _mentions(facts: FactTable) -> int:
    return 2 * len(facts) + len(facts.qualifiers)
