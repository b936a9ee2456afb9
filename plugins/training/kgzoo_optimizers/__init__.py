"""Optimisers. All but `adam` update only the rows that a step touched."""

from dataclasses import dataclass

from kgzoo import Component, hookimpl, option

_HELP = "Size of a step."


@dataclass(frozen=True)
class AdagradOptions:
    learning_rate: float = option(0.2, _HELP, above=0, search=(0.02, 0.5))
    full_rate_width: int | None = option(
        None, "Wider rows than this get a lower rate, so that they move no further.", at_least=1
    )


@dataclass(frozen=True)
class SgdOptions:
    learning_rate: float = option(4.0, _HELP, above=0, search=(1.0, 100.0))


@dataclass(frozen=True)
class AdamOptions:
    learning_rate: float = option(0.05, _HELP, above=0, search=(0.005, 0.2))


@dataclass(frozen=True)
class DenseAdamOptions:
    learning_rate: float = option(0.005, _HELP, above=0, search=(0.0005, 0.05))
    weight_decay: float = option(0.0, "This much of each weight joins its gradient.", at_least=0)


@hookimpl
def kgzoo_components() -> list[Component]:
    return [
        Component(
            "optimizer",
            "adagrad",
            "Adagrad; points on a manifold move by their tangent vectors at the origin.",
            "kgzoo_optimizers.adagrad:Adagrad",
            AdagradOptions,
        ),
        Component(
            "optimizer",
            "rsgd",
            "Riemannian SGD with the exact exponential map; plain SGD off the ball.",
            "kgzoo_optimizers.sgd:RiemannianSgd",
            SgdOptions,
        ),
        Component(
            "optimizer",
            "radam",
            "Riemannian Adam; plain Adam off a manifold.",
            "kgzoo_optimizers.adam:RiemannianAdam",
            AdamOptions,
        ),
        Component(
            "optimizer",
            "adam",
            "PyTorch's Adam, which moves every row in every step.",
            "kgzoo_optimizers.dense_adam:DenseAdam",
            DenseAdamOptions,
        ),
    ]
