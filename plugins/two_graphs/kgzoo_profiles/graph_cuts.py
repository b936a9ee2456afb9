"""Steps for scorers that read the graph: each predicts the facts across a random cut of it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from torch.nn.functional import pad

from kgzoo import BatchSampler, Model, TrainingBatch

_COLOURS = 4


class GraphCutBatchSampler(BatchSampler):
    """Entities get random colours. Step k hides the facts whose ends' colours add up to k.

    A query's negatives have its answer's colour, so any link to them is hidden too, just as between
    two graphs. Hiding random facts instead teaches a scorer that the entity with a link missing is
    the answer, which misleads it wherever all the links are missing.
    """

    def __init__(self, model: Model, options: Any, batch_size: int) -> None:
        super().__init__(model, options, batch_size)
        self.steps = _COLOURS

    def epoch(self, sizes: dict[str, int] | None = None) -> Iterator[TrainingBatch]:
        device, triples = self.facts.device, self.facts.triples
        colours = torch.randint(_COLOURS, (self.model.sizes.entities,), device=device)
        cuts = (colours[triples[:, 0]] + colours[triples[:, 2]]) % _COLOURS
        order = torch.randperm(len(triples), device=device)
        steps = [order[cuts[order] == cut][: self.batch_size] for cut in range(_COLOURS)]
        everything = torch.ones_like(cuts, dtype=torch.bool), colours >= 0
        pools = [
            (facts, entities & (colours == colour))
            for facts, entities in self.model.task.negative_pools(self.facts) or [everything]
            for colour in range(_COLOURS)
        ]
        order, counts = torch.cat(steps), torch.tensor(list(map(len, steps)), device=device)
        edges, plans = pad(counts.cumsum(0), (1, 0)), []
        for _, whole, places in self.queries(order, pools):
            whole.weights.div_(counts.repeat_interleave(counts)[places])
            plans.append((whole, torch.searchsorted(places, edges).tolist()))
        for cut, batch in enumerate(self.sliced(triples[order], edges.tolist(), plans)):
            yield replace(batch, visible=self.model.train[cuts[: self.forward_facts] != cut])
