"""The settings for one graph, when no scorer is named."""

ROLES = {
    "scorer": "roles",
    "reranker": "paths",
    "dim": 192,
    "penalty": "dura",
    "penalty_weight": 0.03,
    "dropout": 0.1,
    "learning_rate": 0.1,
    "epochs_scale": 0.5,
    "relation_weight": 0.2,
    "qualifier_weight": 0.5,
}
