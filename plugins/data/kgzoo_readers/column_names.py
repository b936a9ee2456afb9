"""What people and other tools call their columns. Names are compared in their `plain` form."""

import re
from functools import lru_cache

# Earlier pairs win: `source` beside `from` and `to` is a role.
ENDS = [
    *(("head", "tail"), ("subject", "object"), ("subj", "obj"), ("sub", "obj"), ("from", "to")),
    *(("source", "target"), ("source", "destination"), ("src", "dst"), ("src", "dest")),
    *(("src", "tgt"), ("origin", "destination"), ("h", "t"), ("s", "o"), ("x", "y"), ("u", "v")),
    ("start", "end"),
]
# As in `head_id`. A column that identifies the entity wins over one that only names it.
ID_SUFFIXES = "", "id", "index", "idx", "curie", "uri", "iri", "key", "entity", "node"
NAME_WORDS = "label", "name", "text", "title", "symbol"
TYPE_WORDS = "type", "types", "kind", "category", "class", "labels"
SUFFIXES = *ID_SUFFIXES, "nodeid", "entityid", *NAME_WORDS

CLEAR_RELATIONS = "relation", "predicate", "relationship"
_RELATION_STEMS = *CLEAR_RELATIONS, "rel", "pred", "property", "edge", "r", "p"
RELATIONS = [
    *(
        stem + end
        for stem in _RELATION_STEMS
        for end in (*SUFFIXES, "type")
        if stem + end != "edgeid"
    ),
    *("metaedge", "interaction", "interactiontype", "linktype", "label", "type", "kind", "etype"),
    "edgeid",
]

ROW_IDS = "id", "index", "idx", "row", "rowid", "edgeid", "factid", "tripleid", "key", "no", "uri"
WEIGHT = re.compile(
    r"(edge|link|combined)?(weight|confidence|conf|score|probability|prob|strength)(score)?|certainty|w"
)
TRUTH = "label", "truth", "true", "istrue", "correct", "iscorrect", "class", "y", "sign", "positive"
FALSITY = "negated", "isnegated", "false", "isfalse", "negative", "isnegative"

# `role1` followed by `value1`
PAIR_ROLE = re.compile(r"(qualifier|qual|q)?\d*(role|key|relation|property|r|k)?\d*")
PAIR_VALUE = re.compile(r"(qualifier|qual|q)?\d*(value|val|entity|node|arg|e|v|a)?\d*")
NUMBERED_ENTITY = re.compile(r"(?:entity|node|arg|e)(\d+)")
# The first of `protein1` and `protein2`, of `gene_a` and `gene_b`, or of `node1_id` and `node2_id`
FIRST_OF_TWO = re.compile(f"([a-z]{{4,}}|id)([1a])({'|'.join(SUFFIXES)})")


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """Without what Neo4j adds, as in `weight:float` and `:START_ID(Person)`."""
    name = re.sub(
        r"(?<=_id)\(.*\)$|(?<=.):(int|long|float|double|string|boolean)$", "", name.lower()
    )
    return re.sub(r"[\W_]", "", name)


def stem(key: str) -> str:
    """`drug` for `drugid`."""
    endings = sorted(filter(key.endswith, SUFFIXES), key=len, reverse=True)
    return key.removesuffix(endings[0])
