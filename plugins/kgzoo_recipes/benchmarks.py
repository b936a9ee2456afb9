"""Settings for one scorer on one benchmark."""

# A penalty takes the place of label smoothing.
_COMPLEX = {"scorer": "complex", "dim": 1000, "penalty": "n3", "label_smoothing": 0.0}

BENCHMARKS = {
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
        "penalty_weight": 0.1,
        "relation_weight": 0.0,
        "own_ends": True,
        "learning_rate": 0.4,
        "epochs": 22,
    },
    "murp-wn18rr": {
        "scorer": "murp",
        "dim": 40,
        "relation_weight": 0.0,
        "sampler": "uniform",
        "negatives": 50,
        "loss": "bce",
        "compile": "never",
        "epochs": 56,
        "patience": 0,
    },
}
