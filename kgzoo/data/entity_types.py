"""Entities by their types, as ids."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from kgzoo.data.fact_table import expand_ranges
from kgzoo.data.metadata import Metadata
from kgzoo.data.vocabulary import Labels
from kgzoo.errors import KgzooError


@dataclass(frozen=True)
class EntityTypes:
    """Type `t` has the entities `members[offsets[t]:offsets[t + 1]]`, in ascending order."""

    labels: Labels
    members: Tensor
    offsets: Tensor

    @classmethod
    def of(cls, entities: Labels) -> "EntityTypes":
        known = entities.metadata
        if not (members := known.members()):
            raise KgzooError("this graph's entities have no types; train with --types FILE")
        labels = Labels("type")
        labels.add(list(members))
        labels.frozen, labels.metadata = True, Metadata(known.names, prefixes=known.prefixes)
        ids = [
            index for own in members.values() for index in sorted(map(entities.__getitem__, own))
        ]
        offsets = torch.tensor([0, *map(len, members.values())], device="cpu").cumsum(0)
        return cls(labels, torch.tensor(ids, device="cpu"), offsets)

    @property
    def owners(self) -> Tensor:
        """The type of each of `members`."""
        return torch.repeat_interleave(self.offsets.diff())

    def having_any(self, types: Iterable[int]) -> Tensor:
        """The ascending ids of the entities of those types."""
        ids = torch.tensor(list(types), device="cpu")
        _, places = expand_ranges(self.offsets[ids], self.offsets[ids + 1] - self.offsets[ids])
        members: Tensor = self.members[places].unique()
        return members

    def candidate_pools(self, answers: Tensor) -> Iterator[tuple[Tensor, Tensor | None]]:
        """Places in `answers`, each part with the entities that share a type with its answer.

        An answer without a type competes with all, which is None.
        """
        wanted = torch.isin(self.members, answers.cpu())
        types_of: dict[int, tuple[int, ...]] = {}
        for entity, own in zip(
            self.members[wanted].tolist(), self.owners[wanted].tolist(), strict=True
        ):
            types_of[entity] = *types_of.get(entity, ()), own
        lots: dict[tuple[int, ...], list[int]] = {}
        for place, answer in enumerate(answers.tolist()):
            lots.setdefault(types_of.get(answer, ()), []).append(place)
        for types, places in lots.items():
            yield (
                answers.new_tensor(places),
                self.having_any(types).to(answers.device) if types else None,
            )
