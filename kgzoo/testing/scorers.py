"""The contract of scorers, which aggregators are checked through."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from kgzoo.model.encoder import Encoder
from kgzoo.model.facts import Facts
from kgzoo.model.model import Model
from kgzoo.model.queries import Queries, open_slot
from kgzoo.registry.core_options import SLOTS
from kgzoo.testing.fixture import Fixture, require

# Sizes that differ from each other and from the dimension, so that no mix-up of axes can pass.
_FACTS, _CANDIDATES = 8, 7
_close = partial(torch.allclose, rtol=1e-3, atol=1e-3)


def shapes(fixture: Fixture) -> None:
    model = fixture.run().model
    require(
        isinstance(getattr(model.scorer, "entities", None), Encoder),
        "set self.entities to the Table or Encoder of the entities' vectors",
    )
    for case, queries, candidates in _cases(model):
        shape = tuple(model.scorer.score(queries.fill(candidates)).shape)
        wanted = len(queries), candidates.shape[1]
        require(
            len(shape) == 2
            and all(have in (1, want) for have, want in zip(shape, wanted, strict=True)),
            f"{case}, score gave the shape {shape}, which does not broadcast to {wanted}; "
            "reduce over the last axis only",
        )


def broadcasting(fixture: Fixture) -> None:
    model = fixture.run().model
    for case, queries, candidates in _cases(model):
        with torch.no_grad():
            columns = candidates.expand(len(queries), -1).split(1, 1)
            expected = torch.cat([model.score(queries, column) for column in columns], 1)
        # Ranking runs in inference mode, where a scorer may take other paths.
        for mode in torch.enable_grad, torch.inference_mode:
            with mode():
                scores = model.score(queries, candidates)
            require(
                _close(scores, expected),
                f"{case}, scores differ from those of one candidate at a time; do not mix or "
                "normalise along the second axis, and draw no random numbers outside training",
            )


@torch.no_grad()
def groups(fixture: Fixture) -> None:
    model = fixture.run().model
    for case, queries, candidates in _cases(model):
        if len(candidates) == _FACTS:
            for_each = candidates[:2].repeat_interleave(_FACTS // 2, 0)
            require(
                _close(model.score(queries, candidates[:2]), model.score(queries, for_each)),
                f"{case}, scores differ when facts come in groups; count axes from the end, "
                "or set takes_groups = False",
            )


@torch.no_grad()
def independence(fixture: Fixture) -> None:
    model = fixture.run().model
    facts = model.train
    rows = torch.cat([own[:3] for _, own in facts.by_width()])
    padded = open_slot(facts, rows, "tail", int(facts.widths.max()))
    together = model.score(padded, padded.answers)
    for row, score in zip(rows.split(1), together, strict=True):
        alone = open_slot(facts, row, "tail", int(facts.widths[row]))
        require(
            _close(model.score(alone, alone.answers)[0], score),
            "a fact's score depends on the rest of its batch; take no statistic along the first "
            "axis, and leave out qualifiers whose `present` is false",
        )


@torch.no_grad()
def qualifiers(fixture: Fixture) -> None:
    model = fixture.run().model
    for _, queries, candidates in _cases(model):
        if queries.slot == "qualifier" and len(queries.facts.qualifiers) == 1:
            require(
                model.score(queries, candidates).diff().any(),
                "scores do not depend on the qualifiers' values; use them, or set "
                "reads_qualifiers = False so that such facts are refused",
            )


def gradients(fixture: Fixture) -> None:
    for is_zero in False, True:
        model = fixture.run().model
        weights = [each for each in model.scorer.train().parameters() if each.requires_grad]
        for weight in weights * is_zero:
            weight.data.zero_()
        for case, queries, candidates in _cases(model) if weights else ():
            if model.scorer.reads_graph:
                model.scorer.read(model.train)
            total = model.score(queries, candidates).sum()
            require(total.requires_grad, f"{case}, no gradient reaches the weights; do not detach")
            found = torch.autograd.grad(total, weights, allow_unused=True)
            require(
                all(each is None or each.isfinite().all() for each in (total, *found)),
                f"{case}{' and all weights 0' * is_zero}, a score or gradient is not finite; "
                "clamp what goes into a root, a logarithm or a division",
            )


def _cases(model: Model) -> Iterator[tuple[str, Queries, Tensor]]:
    """Every slot and width, with each way of giving candidates."""
    for width, rows in model.train.by_width():
        rows = rows[:_FACTS]
        for slot in SLOTS if width else SLOTS[:3]:
            queries = open_slot(model.train, rows, slot, width, torch.zeros_like(rows))
            drawn = torch.randint(model.population(slot), (len(rows), _CANDIDATES))
            case = f"with the {slot} open, {width} qualifiers and"
            yield f"{case} shared candidates", queries, drawn[:1]
            yield f"{case} candidates for each fact", queries, drawn
            if slot != "relation":
                yield f"{case} one relation for all", _OneRelation(slot, queries.facts), drawn[:1]


class _OneRelation(Queries):
    def fill(self, candidates: Tensor) -> Facts:
        return replace(super().fill(candidates), relation=self.facts.relation[:1])
