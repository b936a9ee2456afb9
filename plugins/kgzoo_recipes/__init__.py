"""Named sets of settings."""

from kgzoo import Component, hookimpl

# Every other recipe starts from this one. Its numbers are the options' own defaults.
DEFAULT = {
    "format": "statements",
    "scorer": "hyper2",
    "aggregator": "min",
    "sampler": "shared",
    "loss": "softmax",
    "optimizer": "adagrad",
}

HYPER2_PAPER = {
    "scorer": "hyper2",
    "dim": 50,
    "curvature": 1.0,
    "aggregator": "min",
    "combine": "add",
    "reciprocal": True,
    "corrupt": "one",
    "relation_weight": 1.0,
    "qualifier_weight": 1.0,
    "sampler": "uniform",
    "negatives": 100,
    "loss": "bce",
    "optimizer": "rsgd",
    "learning_rate": 30.0,
    "average": 0.0,
    "batch_size": 128,
    "epochs": 800,
    "validate_every": 20,
    "patience": 5,
}


@hookimpl
def kgzoo_components() -> list[Component]:
    return [
        Component(
            "recipe",
            "default",
            "Sampled softmax on every slot, with Adagrad: a good model soon.",
            "kgzoo_recipes:DEFAULT",
        ),
        Component(
            "recipe",
            "hyper2-paper",
            "Algorithm 1 of the HYPER² paper, with its settings for JF17K.",
            "kgzoo_recipes:HYPER2_PAPER",
        ),
    ]
