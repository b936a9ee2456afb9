"""Settings for one scorer on one benchmark."""

from kgzoo_recipes.roles import ROLES

# The relation slot takes a third of the time, and adds nothing to the entities' ranks.
_ENTITIES = ROLES | {"dim": 256, "relation_weight": 0.0, "penalty": "none", "dropout": 0.15}
_ENTITIES |= {"reranker": "patterns", "shortlist": 200, "walks": 6144}
# A penalty takes the place of label smoothing.
_COMPLEX = {"scorer": "complex", "dim": 1000, "penalty": "n3", "label_smoothing": 0.0}

BENCHMARKS = {
    "roles-jf17k": _ENTITIES | {"label_smoothing": 0.85, "epochs": 16},
    "roles-wd50k": _ENTITIES | {"turned": 0.0, "qualifier_weight": 0.1, "epochs": 12},
    "roles-wikipeople": _ENTITIES | {"turned": 0.0, "qualifier_weight": 0.1, "epochs": 10},
    "rescal-fb15k237": {
        "scorer": "rescal",
        "dim": 160,
        "penalty": "dura",
        "penalty_weight": 0.05,
        "label_smoothing": 0.0,
        "relation_weight": 0.0,
        "learning_rate": 0.1,
        "batch_size": 2048,
        "epochs": 11,
    },
    "complex-fb15k237": {
        **_COMPLEX,
        "penalty_weight": 0.05,
        "relation_weight": 4.0,
        "learning_rate": 0.1,
        "epochs": 9,
    },
    "complex-wn18rr": {
        **_COMPLEX,
        "dim": 600,
        "penalty_weight": 0.08,
        "relation_weight": 0.05,
        "own_ends": True,
        "negatives": 1024,
        "learning_rate": 0.3,
        "epochs": 24,
        "patience": 0,
    },
    "murp-wn18rr": {
        "scorer": "murp",
        "dim": 40,
        "relation_weight": 0.0,
        "own_ends": True,
        "negatives": 64,
        "loss": "bce",
        "learning_rate": 0.3,
        "batch_size": 256,
        "compile": "never",
        "epochs": 90,
        "validate_every": 6,
        "patience": 0,
    },
}
