"""The contracts of the parts that training uses."""

import math
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch

from kgzoo.model.facts import Facts
from kgzoo.runs.run import Run, load
from kgzoo.testing.fixture import Fixture, require
from kgzoo.training.batches import BatchSampler, QueryBatch
from kgzoo.training.interfaces import BatchLoss, Candidates
from kgzoo.training.step import TrainingStep


def candidates(fixture: Fixture) -> None:
    run = fixture.run()
    sampler = TrainingStep(run.model, run.dataset, run.settings).sampler
    for task in _tasks(run):
        queries, drawn = task.queries, sampler.sample(task.queries, task.frequency)
        ids, rows = drawn.ids, len(queries)
        require(
            ids.dim() == 2 and 0 < len(ids) <= rows and drawn.answer.shape == (rows, 1),
            "Candidates needs ids of shape [1, C], [G, C] or [B, C], and answer of shape [B, 1]",
        )
        is_grouped, weight = 1 < len(ids) < rows, drawn.weight
        ids = ids.repeat_interleave(math.ceil(rows / len(ids)), 0)[:rows]
        require(
            (weight.shape == ids.shape[1:] and (weight > 0).all())
            or (is_grouped and weight.shape == ids.shape and (weight >= 0).all()),
            "Candidates needs a positive weight for each of the C columns",
        )
        require(
            ((ids >= 0) & (ids < len(task.frequency))).all(),
            f"for the {queries.slot}, draw ids below len(frequency)",
        )
        is_answer = (ids == queries.answers) & (weight > 0)
        require(
            is_answer.gather(1, drawn.answer).all() and is_answer.sum() == rows,
            "each query's answer must be in the column that `answer` names, and in no other",
        )


def losses(fixture: Fixture) -> None:
    run = fixture.run()
    loss = run.settings.create("loss", run.model.train)
    if isinstance(loss, BatchLoss):
        _require_term(loss(run.model.scorer, _triples(run), 1.0), run, "the loss")
        return
    drawn = Candidates(torch.arange(7)[None], torch.tensor([[0], [3], [6]]), torch.ones(7))
    for spread in 1e4, 0.1:
        scores = (spread * torch.randn(3, 7)).requires_grad_()
        values = loss(scores, drawn, "tail")
        require(values.shape == (3,), "return one loss for each query, of shape [B]")
        (slopes,) = torch.autograd.grad(values[0], scores)
        require(
            values.isfinite().all() and slopes.isfinite().all(),
            "large scores make the loss or its gradient infinite; use softplus or log_softmax",
        )
        require(not slopes[1:].any(), "a query's loss must not depend on the other rows")
    require(slopes[0, 0] < 0, "the loss must fall as the answer's score rises")


def steps(fixture: Fixture) -> None:
    weight, rows = torch.ones(5, 3), torch.tensor([3, 1])
    optimizer = fixture.run().settings.create("optimizer", weight, None)
    gradient = torch.zeros(5, 3).index_fill_(0, rows, 0.01)
    if optimizer.moves_all_rows:
        optimizer.step(torch.arange(5), gradient)
    else:
        optimizer.step(rows, gradient[rows])
        require((weight[[0, 2, 4]] == 1).all(), "change only `rows`, or set moves_all_rows")
    require((weight[rows] < 1).all(), "move self.weight in place, against the gradient")
    if optimizer.rests_at_zero:
        before = weight.clone()
        optimizer.step(rows, torch.zeros(2, 3))
        require(weight.equal(before), "a zero gradient moves a row, so do not set rests_at_zero")


def penalty(fixture: Fixture) -> None:
    run = fixture.run()
    if fixture.component.kind == "penalty":
        term = run.settings.create("penalty")(run.model.scorer, _triples(run))
    else:
        regularizer = run.settings.create("regularizer", run.model.scorer.entities, run.dataset)
        ids = run.model.train.triples[:, ::2].flatten()
        require(
            regularizer.penalty(ids[:1]).isfinite().all(),
            "the penalty is not finite when a batch has entities of one domain only",
        )
        term = regularizer.penalty(ids)
    _require_term(term, run, "the penalty")


def saving(fixture: Fixture) -> None:
    """Trains with a break and without, which also shows state that a checkpoint misses."""
    trained = partial(fixture.train, fixture.graph(), validate_every=1, patience=0)
    whole = trained(epochs=2)
    with tempfile.TemporaryDirectory() as folder:
        first = trained(out=(out := Path(folder, "run")), epochs=1)
        require(
            _same_scores(first, load(out, device="cpu")),
            "a reloaded run scores differently; keep weights in parameters or buffers",
        )
        resumed = trained(out=out, resume=True, epochs=2)
    require(
        _same_scores(whole, resumed),
        "a resumed training differs from an unbroken one; draw random numbers with torch, and "
        "keep state in tensors, numbers, lists and dicts, or override state_dict",
    )


def _same_scores(first: Run, second: Run) -> bool:
    return first.score().score.equals(second.score().score)


def _tasks(run: Run) -> Iterator[QueryBatch]:
    for batch in BatchSampler(run.model, run.settings.train, 64).epoch():
        yield from batch.parts


def _triples(run: Run) -> Facts:
    return Facts(*run.model.train.triples.T[..., None])


def _require_term(term: torch.Tensor, run: Run, what: str) -> None:
    require(term.dim() == 0, f"{what} must be a scalar, not of shape {tuple(term.shape)}")
    require(term.requires_grad, f"no gradient of {what} reaches the weights; do not detach")
    weights = [each for each in run.model.scorer.parameters() if each.requires_grad]
    found = torch.autograd.grad(term, weights, allow_unused=True)
    require(
        all(each is None or each.isfinite().all() for each in (term, *found)),
        f"{what} or its gradient is not finite",
    )
