"""A model that PyKEEN has trained, as a kgzoo run."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch
from pykeen.models import ERModel, model_resolver
from pykeen.triples import CoreTriplesFactory
from pykeen.utils import NoRandomSeedNecessary
from torch import Tensor, nn

import kgzoo
from kgzoo import Blueprint, KgzooError, Table
from kgzoo_pykeen import ModelOptions
from kgzoo_pykeen.data import from_pykeen
from kgzoo_pykeen.interactions import PykeenInteraction

_CHECKED_FACTS = 256
# These describe a training, or are set here.
_NOT_OF_THE_MODEL = "triples_factory", "loss", "random_seed", "regularizer", "predict_with_sigmoid"


class PykeenModel(PykeenInteraction):
    """A model's interaction, and a table for each of its representations."""

    def __init__(self, options: ModelOptions, blueprint: Blueprint) -> None:
        nn.Module.__init__(self)
        model = _small_model(options, blueprint.sizes.relations > blueprint.base_relations)
        self.interaction = model.interaction

        def tables(rows: Any, representations: Any) -> Any:
            shapes = [_as_real(each(indices=None)).shape[1:] for each in representations]
            count = getattr(blueprint.sizes, rows)
            return nn.ModuleList(Table(0.1 * torch.randn(count, *x), rows=rows) for x in shapes)

        self.of_entities = tables("entities", model.entity_representations)
        self.of_relations = tables("relations", model.relation_representations)


@torch.no_grad()
def to_run(trained: Any, dataset: Any, model_kwargs: Mapping[str, Any] | None = None) -> kgzoo.Run:
    """`trained` is a pipeline's result, or a model with the `model_kwargs` that it was built with.

    `dataset` is the one that it was trained on.
    """
    model = getattr(trained, "model", trained)
    if hasattr(model, "to_run"):
        run: kgzoo.Run = model.to_run(dataset)
        return run
    if (
        not isinstance(model, ERModel)
        or type(model).__name__.lower() not in model_resolver.lookup_dict
    ):
        raise KgzooError(f"{type(model).__name__} is not one of PyKEEN's own embedding models")
    data = from_pykeen(dataset)
    sizes, known = (
        data.vocabulary.sizes,
        getattr(getattr(trained, "training", None), "entity_to_id", None),
    )
    has_sizes = (sizes.entities, sizes.relations) == (model.num_entities, model.num_real_relations)
    if not has_sizes or known not in (None, dict(data.vocabulary.entities)):
        raise KgzooError(f"the model was trained on other entities or relations than {data.name}")
    given = getattr(trained, "configuration", {}).get("model_kwargs", {}) | dict(model_kwargs or {})
    plain = {
        name: value
        for name, value in given.items()
        if isinstance(value, bool | int | float) and not name.startswith(_NOT_OF_THE_MODEL)
    }
    was_training = model.training
    try:
        run = _with_weights(model.eval(), data, plain)
    finally:
        model.train(was_training)
    losses = getattr(trained, "losses", [])
    seconds = getattr(trained, "train_seconds", 0) / max(len(losses), 1)
    epochs = [{"epoch": x, "loss": loss, "seconds": seconds} for x, loss in enumerate(losses, 1)]
    return replace(run, history=replace(run.history, epochs=epochs, kept_epoch=len(epochs)))


def _with_weights(model: Any, data: kgzoo.Dataset, arguments: dict[str, Any]) -> kgzoo.Run:
    entities, relations = (
        [_as_real(each(indices=None)).cpu() for each in representations]
        for representations in (model.entity_representations, model.relation_representations)
    )
    if "embedding_dim" in model_resolver.signature(type(model)).parameters:
        arguments = {"embedding_dim": model.entity_representations[0].shape[0]} | arguments
    if model.use_inverse_triples:  # PyKEEN puts each inverse next to its relation
        relations = [torch.cat([rows[::2], rows[1::2]]) for rows in relations]
    run = kgzoo.untrained(
        data,
        scorer="pykeen-model",
        model=type(model).__name__,
        model_kwargs=json.dumps(arguments),
        dim=entities[0][0].numel(),
        reciprocal=model.use_inverse_triples,
        device="cpu",
    )
    weights = {f"interaction.{x}": own for x, own in model.interaction.state_dict().items()}
    for name, tables in ("of_entities", entities), ("of_relations", relations):
        weights |= {f"{name}.{number}.weight": rows for number, rows in enumerate(tables)}
    facts = data.splits["train"].triples[:_CHECKED_FACTS]
    try:
        run.model.load(weights)
        found = run.model.scorer.score(kgzoo.Facts(*facts.T[..., None]))
        ids = facts * torch.tensor([1, 1 + model.use_inverse_triples, 1])
        is_same = found.allclose(model.score_hrt(ids.to(model.device)).cpu(), rtol=1e-3, atol=1e-4)
    except RuntimeError:
        is_same = False
    if not is_same:
        raise KgzooError(
            f"this {type(model).__name__} cannot be rebuilt so that it gives the same scores; pass "
            "its pipeline's result, or the model_kwargs that it was built with"
        )
    return run


def _small_model(options: ModelOptions, has_inverses: bool) -> Any:
    """Only its interaction and its shapes are needed. Nothing but numbers reaches PyKEEN."""
    triples = torch.tensor([[0, 0, 1], [1, 1, 2], [2, 0, 0]], device="cpu")
    try:
        arguments = json.loads(options.model_kwargs)
        if not all(isinstance(value, int | float) for value in arguments.values()):
            raise TypeError("its arguments must be numbers")
        kind: Any = model_resolver.lookup(options.model)
        factory = CoreTriplesFactory.create(triples, create_inverse_triples=has_inverses)
        # With a number for a seed, a model would reseed the program's own generators.
        return kind(triples_factory=factory, random_seed=NoRandomSeedNecessary, **arguments).eval()
    except (AttributeError, AssertionError, KeyError, TypeError, ValueError) as error:
        raise KgzooError(f"cannot build PyKEEN's {options.model}: {error}") from error


def _as_real(rows: Tensor) -> Tensor:
    return torch.view_as_real(rows) if rows.is_complex() else rows
