"""The trainer."""

import logging
from collections import Counter
from itertools import islice

import pytest
import torch
from torch.testing import assert_close

import kgzoo
from kgzoo.data.demo import demo_splits
from kgzoo.data.vocabulary import Sizes
from kgzoo.training import early_stopping
from kgzoo.training.schedule import plan_schedule
from kgzoo.training.step import TrainingStep
from kgzoo.training.trainer import Trainer
from support import (
    frame,
    plain_graph,
    random_model,
    random_statements,
    same_weights,
    scatter_weights,
    weights,
    write_splits,
)
from transcription import from_hyper2


@pytest.fixture
def graph(tmp_path):
    return write_splits(tmp_path / "graph", train=random_statements(500, entities=60, relations=5))


def untrained_trainer(data, **options):
    run = kgzoo.train(
        data, epochs=0, valid_size=0, dim=5, device="cpu", **{"recipe": "default"} | options
    )
    scatter_weights(run.model, norm=0.3).scorer.double()
    budget = plan_schedule(run.settings.train, len(run.dataset.splits["train"]))
    return Trainer(run.model, run.dataset, run.settings, budget)


def test_a_step_of_the_paper_recipe_is_the_transcriptions(graph, monkeypatch):
    trainer = untrained_trainer(graph, recipe="hyper2-paper")
    scorer, sample, samples = trainer.model.scorer, trainer.step.sampler.sample, []
    oracle = from_hyper2(scorer, "min", "add")

    def spy(queries, frequency):
        candidates = sample(queries, frequency)
        facts = queries.fill(candidates.ids)
        for row in range(len(queries)):
            values = [
                block.value[row, :, i]
                for block in facts.qualifiers
                for i in block.present[row, 0].nonzero()[:, 0]
            ]
            columns = torch.broadcast_tensors(
                facts.relation[row], facts.head[row], facts.tail[row], *values
            )
            samples.append(torch.stack(columns, 1)[None])
        return candidates

    monkeypatch.setattr(trainer.step.sampler, "sample", spy)
    torch.manual_seed(0)
    loss = trainer.step(next(trainer.batch_sampler.epoch()))
    assert {each.shape[1] for each in samples} == {101} and 120 < len(samples) < 132
    # A step takes a slice of each kind of query, so it has a few more or fewer than the mean.
    share = len(samples) * trainer.batch_sampler.steps / len(trainer.batch_sampler.facts)

    optimizer, expected = oracle.optimizer(30.0), share * oracle.loss(samples)
    expected.backward()
    optimizer.step()
    assert float(loss) == pytest.approx(expected.item())
    assert_close(
        from_hyper2(scorer, "min", "add").state_dict(), oracle.state_dict(), atol=1e-6, rtol=1e-5
    )


def epoch_slots(trainer):
    torch.manual_seed(0)
    counts = Counter()
    for batch in trainer.batch_sampler.epoch():
        for task in batch.parts:
            counts[task.queries.slot] += len(task.queries)
    return counts


def test_the_paper_recipe_corrupts_one_slot_of_each_fact_uniformly(tmp_path):
    data = write_splits(tmp_path, train=random_statements(2000, entities=900, widths=(2,)))
    trainer = untrained_trainer(data, recipe="hyper2-paper")
    counts, facts = epoch_slots(trainer), len(trainer.batch_sampler.facts)
    assert counts.total() == facts
    shares = {slot: count / facts for slot, count in counts.items()}
    assert shares == pytest.approx(
        {"head": 0.2, "tail": 0.2, "relation": 0.2, "qualifier": 0.4}, abs=0.02
    )


@pytest.mark.parametrize("reciprocal", [True, False])
def test_the_default_recipe_trains_every_slot_at_any_arity(tmp_path, reciprocal):
    statements = random_statements(300, entities=900, widths=(0, 1, 3, 9, 70))
    trainer = untrained_trainer(write_splits(tmp_path, train=statements), reciprocal=reciprocal)
    train = trainer.step.sampler.train
    ends = {"tail": 2 * len(train)} if reciprocal else {"head": len(train), "tail": len(train)}
    assert epoch_slots(trainer) == {
        **ends,
        "relation": len(train),
        "qualifier": int((train.widths > 0).sum()),
    }


@pytest.mark.parametrize("optimizer", ["adagrad", "rsgd", "radam"])
def test_a_step_changes_only_the_rows_that_it_touched(tmp_path, optimizer):
    data = write_splits(tmp_path, train=random_statements(2000, entities=5000))
    trainer = untrained_trainer(data, optimizer=optimizer, batch_size=4, negatives=2)
    table, batches = trainer.model.scorer.entities, trainer.batch_sampler.epoch()
    for batch in islice(batches, 3):
        before = table.weight.detach().clone()
        trainer.step(batch)
        in_facts = torch.cat([part.queries.facts.entities() for part in batch.parts]).unique()
        assert 0 < (table.weight != before).any(1).sum() <= len(in_facts) + 2 * len(batch.parts)
    assert table.weight.grad is None


@pytest.mark.parametrize(
    "options",
    [
        {"aggregator": "max"},
        {"aggregator": "mean", "combine": "concat"},
        {"sampler": "uniform", "negatives": 20},
        {"sampler": "all", "reciprocal": False},
        {"loss": "bce"},
        {"loss": "margin"},
        {"optimizer": "rsgd"},
        {"optimizer": "radam"},
        {"recipe": "hyper2-paper", "epochs": 20},
    ],
    ids=lambda options: "-".join(map(str, options.values())),
)
def test_every_component_learns_with_its_own_defaults(options):
    run = kgzoo.train(**{"recipe": "default", "epochs": 10, "validate_every": 5, **options})
    assert run.evaluate(slots="tail").metrics.loc["tail", "mrr"] > 0.3  # chance is 0.02


def test_the_demos_qualifiers_decide_its_answers(demo_run):
    qualified = [fact for fact in demo_splits()["test"] if len(fact) > 3]

    def hits(use_qualifier):
        answers = [
            demo_run.predict(
                fact[0], fact[1], "?", [fact[3:]] * use_qualifier, top=1, include_known=True
            )
            for fact in qualified
        ]
        return sum(
            best.label[0] == fact[2] for best, fact in zip(answers, qualified, strict=True)
        ) / len(qualified)

    assert hits(use_qualifier=True) > 0.85
    assert hits(use_qualifier=False) < 0.4


def test_a_seed_fixes_the_run_and_leaves_the_callers_generator_alone(graph):
    state = torch.get_rng_state()
    first, again, other = (
        kgzoo.train(graph, epochs=2, seed=seed, device="cpu") for seed in (1, 1, 2)
    )
    assert same_weights(first, again) and not same_weights(first, other)
    assert torch.equal(torch.get_rng_state(), state)


def test_test_facts_choose_nothing(tmp_path):
    train = random_statements(800)
    runs = [
        kgzoo.train(
            write_splits(tmp_path / str(seed), train=train, test=random_statements(300, seed)),
            epochs=5,
            device="cpu",
        )
        for seed in (1, 2)
    ]
    assert same_weights(*runs)
    first, second = ([epoch["valid_mrr"] for epoch in run.history.epochs] for run in runs)
    assert first == second


def test_training_stops_early_and_keeps_the_best_weights(graph, monkeypatch):
    ranks, rank_facts = iter([4, 2, 3, 3, 1]), early_stopping.rank_facts
    with monkeypatch.context() as patch:
        patch.setattr(
            early_stopping, "rank_facts", lambda *given: rank_facts(*given).assign(rank=next(ranks))
        )
        run = kgzoo.train(graph, epochs=9, validate_every=1, patience=2, device="cpu")
    assert (len(run.history.epochs), run.history.kept_epoch) == (4, 2)
    assert same_weights(run, kgzoo.train(graph, epochs=2, validate_every=2, device="cpu"))


def test_the_running_mean_forgets_early_snapshots():
    model = random_model(Sizes(3, 1, 0))
    mean = early_stopping.WeightAverager(model, share=0.25)
    for value in range(1001):
        model.scorer.entities.weight.data.fill_(value)
        mean.add_snapshot()
    assert mean.model.scorer.entities.weight[0, 0].item() == pytest.approx(800, abs=1)


def test_divergence_is_an_error_with_advice(graph):
    with pytest.raises(kgzoo.KgzooError, match="lower --learning-rate"):
        kgzoo.train(graph, epochs=3, learning_rate=1e30)


@pytest.mark.parametrize("recipe", ["default", "hyper2-paper"])
@pytest.mark.parametrize(
    "triples", [[("a", "likes", "b")], [("a", "likes", "a"), ("a", "hates", "a")]]
)
def test_the_smallest_graphs_train(triples, recipe):
    run = kgzoo.train(frame(*triples), epochs=20, recipe=recipe, dim=1)
    assert set(run.predict("a", "likes", include_known=True).label) == {"a", triples[0][2]}


# With all candidates and no dropout, a step has nothing random in it.
CERTAIN = {"sampler": "all", "dim": 8, "epochs": 2, "batch_size": 64, "reranker": "none"}


@pytest.fixture
def traces(monkeypatch):
    """The graphs that torch has captured whole. They run without being turned into C++."""
    found, compile = [], torch.compile

    def backend(graph, inputs):
        found.append(graph)
        return graph

    def capture(traced, options, **how):
        assert how["fullgraph"]
        return compile(traced, backend=backend, **how)

    monkeypatch.setattr(torch, "compile", capture)
    return found


@pytest.mark.parametrize("recipe", ["hyper2", "roles", "hyper2-paper"])
def test_a_whole_training_is_one_graph(graph, recipe, traces, monkeypatch):
    eager_steps, step = [], TrainingStep.__call__
    monkeypatch.setattr(TrainingStep, "__call__", lambda *x: eager_steps.append(1) or step(*x))
    run = kgzoo.train(graph, recipe=recipe, compile="always", epochs=5, dim=8, reranker="none")
    assert len(traces) == len(eager_steps) == 1  # the one that was traced
    assert run.history.epochs[-1]["loss"] < run.history.epochs[0]["loss"]


@pytest.mark.parametrize(
    "options",
    [
        {"scorer": "hyper2", "optimizer": "rsgd", "l2": 0.1, "corrupt": "one"},
        {"scorer": "roles", "dropout": 0.0, "optimizer": "rsgd", "learning_rate": 0.5},
    ],
)
def test_padding_changes_no_step(graph, options, traces):
    runs = [kgzoo.train(graph, compile=x, **CERTAIN, **options) for x in ("always", "never")]
    assert traces
    assert_close(*map(weights, runs), atol=2e-3, rtol=1e-2)


@pytest.mark.parametrize("can_compile", [True, False])
def test_compiled_steps_equal_eager_ones(can_compile, monkeypatch, caplog):
    if not can_compile:
        monkeypatch.setattr(torch, "compile", lambda *given, **options: 1 / 0)
    options = CERTAIN | {"scorer": "hyper2", "optimizer": "rsgd"}
    with caplog.at_level(logging.INFO, "kgzoo"):
        runs = [kgzoo.train(plain_graph(), compile=x, **options) for x in ("always", "never")]
    assert "Compiling" in caplog.text
    assert ("without compiling" in caplog.text) != can_compile
    assert_close(*map(weights, runs), atol=2e-3, rtol=1e-2)


def test_a_plugin_that_does_not_say_it_is_traceable_runs_eagerly(graph, traces):
    class Counted(kgzoo.Optimizer):
        calls = 0

        def step(self, rows, gradient):
            Counted.calls += 1

    kgzoo.train(graph, scorer="hyper2", optimizer=Counted, compile="always", epochs=3)
    assert not traces and Counted.calls > 30
