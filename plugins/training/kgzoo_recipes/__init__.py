"""Named sets of settings."""

from kgzoo import Component, hookimpl
from kgzoo_recipes.benchmarks import BENCHMARKS
from kgzoo_recipes.roles import ROLES

# Every other recipe starts from this one. Its numbers are the options' own defaults.
DEFAULT = {
    "scorer": "hyper2",
    "aggregator": "min",
    "sampler": "shared",
    "loss": "softmax",
    "optimizer": "adagrad",
}

# Longer steps throw points so near the boundary that they take many epochs to return.
HYPERBOLIC = {"scorer": "murp", "full_rate_width": 50}

HYPER2 = HYPERBOLIC | {
    "scorer": "hyper2",
    "learning_rate": 0.35,
    "qualifier_weight": 0.2,
    # An entity lies nearest to itself, so unless it is a negative it answers its own questions.
    "own_ends": True,
    "ends_share": 0.2,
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

RESCAL = {
    "scorer": "rescal",
    "dim": 100,
    "relation_weight": 0.0,
    "learning_rate": 0.1,
    "warm_start": 0.25,
}

BILINEAR = {"scorer": "complex", "dim": 200, "learning_rate": 0.1}

DISTANCE = {"scorer": "transe", "dim": 100}

# Such a scorer makes a vector for each fact and candidate, and a batch's answers are candidates.
BROADCAST = {"scorer": "pykeen", "batch_size": 128, "negatives": 64}

RESCAL_SQUARED = RESCAL | {"loss": "squared", "learning_rate": 0.02}

# The paper sums its loss over 500 facts. Here it is their mean, so both penalties shrink by 500.
INTERDOMAIN_PAPER = {
    "scorer": "rescal",
    "dim": 100,
    "normalize": True,
    "reciprocal": False,
    "corrupt": "one",
    "relation_weight": 0.0,
    "sampler": "in-domain",
    "negatives": 1,
    "loss": "margin",
    "margin": 1.0,
    "wd_weight": 0.003,
    "mmd_weight": 0.3,
    "l2": 1 / 500,
    "optimizer": "adam",
    "learning_rate": 0.005,
    "weight_decay": 1e-5 / 500,
    "average": 0.0,
    "batch_size": 500,
    "epochs": 400,
    "warm_start": 0.25,
    "validate_by": "hits@10",
    "validate_every": 10,
    "patience": 5,
}

INTERDOMAIN = {
    "scorer": "profile",
    "reranker": "diffusion",
    "dim": 64,
    "reciprocal": False,
    "loss": "softmax",
    "label_smoothing": 0.0,
    "optimizer": "adam",
    "learning_rate": 0.01,
    "batch_size": 4096,
    "epochs": 40,
}

# Steps that cost under half as much for each fact, and in the same time reach more.
LARGE = {"batch_size": 4096, "group_size": 128, "negatives": 64}

CONTROL = {"scorer": "counting", "reciprocal": False, "valid_size": 0}


@hookimpl
def kgzoo_components() -> list[Component]:
    tuned = [
        Component("recipe", name, "Tuned on that benchmark's validation facts.", recipe)
        for name, recipe in BENCHMARKS.items()
    ]
    return [
        *tuned,
        Component(
            "recipe",
            "default",
            "Sampled softmax on every slot, with Adagrad: a good model soon.",
            "kgzoo_recipes:DEFAULT",
            default_for="any",
        ),
        Component(
            "recipe",
            "roles",
            "The default on one graph: the roles scorer, reranked by paths.",
            ROLES,
            default_for="one graph",
        ),
        Component(
            "recipe", "hyperbolic", "The default recipe, as it suits MuRP and RotH.", HYPERBOLIC
        ),
        Component("recipe", "hyper2", "The default recipe, as it suits HYPER².", HYPER2),
        Component(
            "recipe",
            "hyper2-paper",
            "Algorithm 1 of the HYPER² paper, with its settings for JF17K.",
            "kgzoo_recipes:HYPER2_PAPER",
        ),
        Component(
            "recipe", "rescal", "The default recipe, as it suits RESCAL.", "kgzoo_recipes:RESCAL"
        ),
        Component(
            "recipe",
            "bilinear",
            "The default recipe, as it suits DistMult and ComplEx.",
            "kgzoo_recipes:BILINEAR",
        ),
        Component(
            "recipe",
            "distance",
            "The default recipe, as it suits Euclidean distances.",
            "kgzoo_recipes:DISTANCE",
        ),
        Component(
            "recipe", "broadcast", "Small batches, for scorers with no matrix product.", BROADCAST
        ),
        Component(
            "recipe",
            "rescal-squared",
            "RESCAL with its squared loss, which needs a lower rate.",
            "kgzoo_recipes:RESCAL_SQUARED",
        ),
        Component(
            "recipe",
            "interdomain",
            "The default on two domains: the profile scorer, reranked by diffusion.",
            "kgzoo_recipes:INTERDOMAIN",
            default_for="two graphs",
        ),
        Component(
            "recipe",
            "interdomain-paper",
            "RESCAL as in the inter-domain paper; add --regularizer wd or mmd.",
            "kgzoo_recipes:INTERDOMAIN_PAPER",
        ),
        Component(
            "recipe",
            "large",
            "Cheaper steps, which are added to the usual recipe above 3 million facts.",
            LARGE,
            default_for="large graphs",
        ),
        Component(
            "recipe",
            "control",
            "The counting scorer, which evaluate shows beside any run on two domains.",
            "kgzoo_recipes:CONTROL",
        ),
    ]
