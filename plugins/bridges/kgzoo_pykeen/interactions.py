"""PyKEEN's interaction functions as scorers."""

from collections.abc import Sequence
from typing import Any

import torch
from pykeen.nn.modules import interaction_resolver
from torch import Tensor, nn

from kgzoo import Blueprint, Facts, KgzooError, Scorer, Table, unknown
from kgzoo_pykeen import InteractionOptions

# What interactions call the arguments that they cannot do without.
_SIZES = "embedding_dim", "input_dim", "relation_dim", "head_dim", "tail_dim"


class PykeenInteraction(Scorer):
    """A table for each representation that the interaction takes, with `dim` on every axis."""

    reads_qualifiers = False
    traceable = False
    shardable = True

    def __init__(self, options: InteractionOptions, blueprint: Blueprint) -> None:
        super().__init__()
        self.interaction = interaction = _make(options.interaction, blueprint.dim)

        def tables(rows: Any, shapes: Sequence[str]) -> Any:
            count, parts = getattr(blueprint.sizes, rows), [2] * interaction.is_complex
            return nn.ModuleList(
                Table(
                    torch.randn(count, *[blueprint.dim] * len(axes), *parts) / blueprint.dim**0.5,
                    rows=rows,
                )
                for axes in shapes
            )

        self.of_entities = tables("entities", interaction.entity_shape)
        self.of_relations = tables("relations", interaction.relation_shape)

    @property
    def entities(self) -> Table:  # type: ignore[override]
        first: Table = self.of_entities[0]
        return first

    def score(self, facts: Facts) -> Tensor:
        interaction, of_entities = self.interaction, self.of_entities
        scores: Tensor = interaction(
            h=self._rows([of_entities[index] for index in interaction.head_indices], facts.head),
            r=self._rows(self.of_relations, facts.relation),
            t=self._rows([of_entities[index] for index in interaction.tail_indices], facts.tail),
        )
        return scores

    def _rows(self, tables: Sequence[Table], ids: Tensor) -> Tensor | tuple[Tensor, ...]:
        rows = [table(ids) for table in tables]
        if self.interaction.is_complex:
            rows = list(map(torch.view_as_complex, rows))
        return rows[0] if len(rows) == 1 else tuple(rows)


def _make(name: str, dim: int) -> Any:
    try:
        parameters = interaction_resolver.signature(name).parameters
    except KeyError:
        raise unknown("interaction", name, interaction_resolver.lookup_dict) from None
    arguments = {key: dim for key in _SIZES if key in parameters}
    if "p" in parameters and parameters["p"].default is parameters["p"].empty:
        arguments["p"] = 2
    try:
        return interaction_resolver.make(name, arguments)
    except (TypeError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise KgzooError(f"the interaction {name!r} needs more than a dimension: {cause}") from None
