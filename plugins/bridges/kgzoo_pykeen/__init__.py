"""The bridge to PyKEEN. Only this package's other modules import it."""

from dataclasses import dataclass

from kgzoo import Component, hookimpl, option


@dataclass(frozen=True)
class InteractionOptions:
    interaction: str = option("distmult", "The name of one of PyKEEN's interaction functions.")


@dataclass(frozen=True)
class ModelOptions:
    model: str = option("DistMult", "The name of one of PyKEEN's models.")
    model_kwargs: str = option("{}", "The numbers that this model is built with, as JSON.")


@hookimpl
def kgzoo_components() -> list[Component]:
    return [
        Component(
            "source",
            "pykeen",
            "PyKEEN's datasets, as pykeen:NAME, and its Dataset and TriplesFactory objects.",
            "kgzoo_pykeen.data:from_pykeen",
        ),
        Component(
            "scorer",
            "pykeen",
            "Any of PyKEEN's interaction functions, chosen with --interaction.",
            "kgzoo_pykeen.interactions:PykeenInteraction",
            InteractionOptions,
            recipe="broadcast",
        ),
        Component(
            "scorer",
            "pykeen-model",
            "The form of a model that was trained in PyKEEN and imported with to_run.",
            "kgzoo_pykeen.importing:PykeenModel",
            ModelOptions,
            recipe="broadcast",
        ),
    ]
