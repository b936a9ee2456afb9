"""Work stays on the chosen device."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import kgzoo
from kgzoo.evaluation.ranker import rank_facts
from kgzoo.model.queries import open_slot
from kgzoo.ops.device import seeded
from kgzoo.registry.settings import Settings, resolve
from kgzoo.runs.train import with_fitted_reranker
from kgzoo.training.schedule import Schedule, plan_schedule
from kgzoo.training.step import TrainingStep
from kgzoo.training.trainer import Trainer
from support import annotated_graph
from synthetic import as_two_domains, random_graph

RECIPES = [
    {},
    {"scorer": "hyper2", "learn_curvature": True, "form": "no-translation"},
    {"recipe": "hyper2-paper"},
    {"scorer": "hyper2", "group_size": 16, "negatives": 16},
    {"optimizer": "radam", "aggregator": "mean", "loss": "margin", "negatives": 9},
]

TWO_DOMAINS = [
    {"regularizer": "mmd"},
    {"recipe": "interdomain-paper", "regularizer": "wd"},
    {"scorer": "rescal", "loss": "squared"},
    {"scorer": "counting"},
]

NEVER_WAITING = [
    {},
    {"scorer": "hyper2"},
    {"scorer": "hyper2", "group_size": 8, "negatives": 8},
    {"recipe": "hyper2-paper", "learn_curvature": True},
    {"scorer": "complex", "penalty": "n3", "sampler": "typed", "negatives": 4, "loss": "margin"},
    {"scorer": "rescal", "reciprocal": False, "relation_weight": 1, "regularizer": "mmd"},
    {"recipe": "interdomain-paper", "regularizer": "wd"},
    {"scorer": "hyper2", "sampler": "same-type", "negatives": 4},
]

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.mark.parametrize("options", RECIPES)
def test_no_tensor_is_made_on_the_default_device(options):
    """Without a GPU, this finds tensors that would land on the CPU beside a model on CUDA."""
    run = kgzoo.train(epochs=1, device="cpu", **options)
    test = run.dataset.splits["test"]
    with torch.device("meta"):
        trainer = Trainer(
            run.model, run.dataset, run.settings, plan_schedule(run.settings.train, 1000)
        )
        history = trainer.fit(progress=False)
        ranks = rank_facts(run.model, test, test, kgzoo.SLOTS, "fact")
        answers = run.predict("Student 1", "studied_at", "?", {"field": "music"})
    assert history.epochs[0]["loss"] < run.history.epochs[0]["loss"]
    assert ranks.equals(rank_facts(run.model, test, test, kgzoo.SLOTS, "fact"))
    assert answers.equals(run.predict("Student 1", "studied_at", "?", {"field": "music"}))


@pytest.mark.parametrize("options", TWO_DOMAINS)
def test_nor_on_two_domains(domains, options):
    run = kgzoo.train(domains, epochs=1, dim=8, device="cpu", **options)
    test = run.dataset.splits["test"]
    with torch.device("meta"):
        budget = plan_schedule(run.settings.train, 1000)
        Trainer(run.model, run.dataset, run.settings, budget).fit(progress=False)
        ranks = rank_facts(run.model, test, test, kgzoo.SLOTS, "fact")
        lists = run.links(top=3), run.matches(top=3)
    assert ranks.equals(rank_facts(run.model, test, test, kgzoo.SLOTS, "fact"))
    assert lists[0].equals(run.links(top=3)) and lists[1].equals(run.matches(top=3))


@pytest.fixture
def built_on_cpu(monkeypatch):
    """Modules are built on the default device, and then moved."""
    create = Settings.create

    def on_cpu(settings, chooser, *arguments):
        with torch.device("cpu") if chooser in ("scorer", "reranker") else nullcontext():
            return create(settings, chooser, *arguments)

    monkeypatch.setattr(Settings, "create", on_cpu)


def test_nor_by_a_reranker(reranked_run, built_on_cpu):
    run, test = reranked_run, reranked_run.dataset.splits["test"]
    with torch.device("meta"):
        model = with_fitted_reranker(run, progress=False)
        ranks = rank_facts(model, test, test, kgzoo.SLOTS, "fact")
        answers = run.predict("person1", "lives_in", explain=True)
    assert ranks.equals(rank_facts(model, test, test, kgzoo.SLOTS, "fact"))
    assert answers.equals(run.predict("person1", "lives_in", explain=True))


def test_nor_by_the_reranker_for_two_domains(domains_run, built_on_cpu):
    test = domains_run.dataset.splits["test"]
    with torch.device("meta"):
        model = with_fitted_reranker(domains_run, progress=False)
        ranks = rank_facts(model, test, test, kgzoo.SLOTS, "fact")
    assert ranks.equals(rank_facts(model, test, test, kgzoo.SLOTS, "fact"))


@pytest.mark.parametrize("scorer", [each.name for each in kgzoo.components("scorer")])
def test_nor_by_any_scorer_in_any_command(scorer, monkeypatch):
    monkeypatch.setattr("kgzoo.training.batches._FACTS_AT_ONCE", 500)
    job = {"scorer": scorer, "reranker": "none", "dim": 8, "epochs": 1, "device": "cpu"}
    run = kgzoo.train(random_graph(40, 600, 5, test=20), valid_size=60, **job)
    commands = (
        lambda: run.evaluate().ranks,
        lambda: run.predict("ent1", "rel1", probabilities=True),
        lambda: run.score(least=5),
        lambda: run.neighbours("ent1"),
        lambda: run.vectors(),
    )
    with torch.device("meta"):
        schedule = plan_schedule(run.settings.train, 600)
        Trainer(run.model, run.dataset, run.settings, schedule).fit(progress=False)
        tables = [command() for command in commands]
    assert all(table.equals(command()) for table, command in zip(tables, commands, strict=True))


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    monkeypatch.setattr("kgzoo.ops.distinct._NEVER_WAITED_FOR", ())


class Copies(TorchFunctionMode):
    """Records the copies to the host, which on a CPU dispatch no operation."""

    def __init__(self, found):
        super().__init__()
        self.found = found

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, given = getattr(function, "__name__", ""), [*args[1:], *(kwargs or {}).values()]
        to_cpu = name == "to" and any(isinstance(x, str) and x == "cpu" for x in given)
        if to_cpu or name in ("tolist", "numpy", "cpu", "__array__"):
            self.found.add(name)
        return function(*args, **(kwargs or {}))


class Waits(TorchDispatchMode):
    """Records the operations for whose result the host would wait."""

    def __init__(self):
        super().__init__()
        self.found = set()
        self._copies = Copies(self.found)

    def __enter__(self):
        self._copies.__enter__()
        return super().__enter__()

    def __exit__(self, *error):
        super().__exit__(*error)
        self._copies.__exit__(*error)

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        waits = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output} & {
            *operation.tags
        }
        if operation is torch.ops.aten.index.Tensor:
            waits = any(each is not None and each.dtype == torch.bool for each in args[1])
        if waits or operation is torch.ops.aten.lift_fresh.default:  # a list goes to the device
            self.found.add(operation)
        return operation(*args, **(kwargs or {}))


@pytest.mark.parametrize(
    "read_back",
    [
        lambda x: x.tolist(),
        lambda x: x.cpu().numpy(),
        lambda x: x.to("cpu"),
        lambda x: np.asarray(x),
        lambda x: x[0].item(),
        lambda x: bool(x[0]),
        lambda x: x[x > 0],
        lambda x: x.unique(),
        lambda x: x[[0, 2]],
    ],
)
def test_every_way_of_reading_back_is_noticed(read_back):
    with Waits() as watched:
        doubled = 2 * torch.ones(3)
        assert not watched.found
        read_back(doubled)
    assert watched.found


def warm_step(device, options):
    if "regularizer" in options:
        graph = as_two_domains(random_graph(400, 2000, relations=5))
    elif options.get("sampler") == "same-type":
        graph = annotated_graph(entities=1000)
    else:
        graph = random_graph(20_000, 500, relations=5, qualifiers=0 if "penalty" in options else 2)
    run = kgzoo.untrained(graph, dim=8, valid_size=0, device=device, **options)
    trainer = Trainer(run.model, run.dataset, run.settings, plan_schedule(run.settings.train, 500))
    batches = trainer.batch_sampler.epoch()
    trainer.step(next(batches), trainer.regularizer)
    return lambda: trainer.step(next(batches), trainer.regularizer)


@pytest.mark.parametrize("options", NEVER_WAITING)
def test_a_step_reads_nothing_back(options, request):
    def waits():
        step = warm_step("cpu", options)
        with Waits() as watched:
            step()
        return watched.found

    assert waits()
    request.getfixturevalue("as_on_a_gpu")
    assert not waits()


@pytest.mark.parametrize("population", [1, 5, 40, 10**6])
def test_padded_ids_are_distinct_and_hold_the_given_ones(as_on_a_gpu, population):
    ids = torch.randint(min(population, 30), (25,), generator=torch.Generator().manual_seed(0))
    rows, places = kgzoo.distinct_ids(ids, population)
    assert rows[places].equal(ids) and rows.equal(rows.unique())
    assert len(rows) == min(25, population) and rows.max() < population


@pytest.mark.parametrize("options", [{"optimizer": "adagrad", "l2": 0.5}, {"optimizer": "rsgd"}])
def test_untouched_rows_leave_an_update_as_it_is(options, request, monkeypatch):
    def stepped():
        graph = random_graph(500, 500, relations=200, qualifiers=1)
        run = kgzoo.untrained(graph, scorer="hyper2", sampler="uniform", negatives=2, **options)
        trainer = Trainer(run.model, run.dataset, run.settings, Schedule(8, 1, 1))
        with seeded(0, run.model.device):
            trainer.step(next(trainer.batch_sampler.epoch()))
        return run.model.scorer.state_dict()

    exact = stepped()
    request.getfixturevalue("as_on_a_gpu")
    assert_close(stepped(), exact, atol=1e-8, rtol=1e-5)
    monkeypatch.setattr(kgzoo.Optimizer, "sweep_ratio", 1000)
    monkeypatch.setattr("kgzoo_optimizers.adagrad.Adagrad.sweep_ratio", 1000)
    assert_close(stepped(), exact, atol=1e-8, rtol=1e-5)


@pytest.mark.parametrize("relations", [1, 3, 40, 500])
@pytest.mark.parametrize("slot", ["head", "relation", "tail"])
def test_padded_blocks_leave_rescals_scores_as_they_are(relations, slot, as_on_a_gpu):
    model = kgzoo.untrained(random_graph(30, 70, relations), scorer="rescal", dim=4).model
    queries = open_slot(model.train, torch.arange(50, device=model.device), slot, 0)
    ids = model.train.triples[None, :9, 1 if slot == "relation" else 0]
    facts, scorer = queries.fill(ids), model.scorer
    rows = (
        scorer.entities(facts.head),
        scorer.relations(facts.relation),
        scorer.entities(facts.tail),
    )
    assert_close(model.score(queries, ids), torch.einsum("bci,bcij,bcj->bc", *rows))


def test_padding_leaves_points_on_the_ball_exactly_as_they_are():
    points = torch.randn(100, 5, generator=torch.Generator().manual_seed(0))
    optimizer = resolve({"optimizer": "rsgd"}).create(
        "optimizer", points.clone(), kgzoo.geoopt.PoincareBall()
    )
    optimizer.step(torch.arange(100), torch.zeros_like(points))
    assert optimizer.weight.equal(points)


def test_padded_shared_negatives_stand_for_all_entities(as_on_a_gpu):
    facts = random_graph(1000, 20_000, hubs=True).splits["train"]
    frequency = facts.triples[:, 2].bincount(minlength=1000) / len(facts)
    sampler = resolve({"negatives": 20}).create("sampler", facts)
    with seeded(0, facts.device):
        batches = torch.randperm(len(facts)).view(-1, 100)
        drawn = [sampler.sample(open_slot(facts, x, "tail", 0), frequency) for x in batches]
    assert {each.ids.shape for each in drawn} == {(1, 120)}
    assert torch.stack([x.weight.sum() for x in drawn]).mean() == pytest.approx(1000, rel=0.03)


@pytest.mark.gpu
@needs_gpu
@pytest.mark.parametrize("options", NEVER_WAITING)
def test_a_cuda_step_does_not_synchronise(options):
    step = warm_step("cuda", options)
    torch.cuda.set_sync_debug_mode("error")
    try:
        loss = step()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert loss.isfinite()


@pytest.mark.gpu
@needs_gpu
@pytest.mark.parametrize("recipe", ["hyper2-paper", "hyper2", "roles"])
def test_cuda_graphs_train_as_eager_steps_do(caplog, recipe):
    options = {"recipe": recipe, "reranker": "none", "epochs": 6, "device": "cuda"}
    runs = [kgzoo.train(compile=mode, **options) for mode in ("always", "never")]
    assert "without compiling" not in caplog.text
    assert_close(*(run.history.epochs[-1]["loss"] for run in runs), atol=0, rtol=0.03)


def test_a_missing_device_is_named():
    with pytest.raises(kgzoo.KgzooError, match="'cuda:99' is not available"):
        kgzoo.train(device="cuda:99")


@pytest.mark.gpu
@needs_gpu
@pytest.mark.parametrize("filter", kgzoo.FILTERS)
def test_cuda_ranks_as_the_cpu_does(demo_run, filter):
    on_gpu = kgzoo.load(demo_run.path)
    assert on_gpu.model.device.type == "cuda"
    ranks = [run.evaluate(filter=filter).ranks["rank"] for run in (demo_run, on_gpu)]
    assert (ranks[0] == ranks[1]).mean() > 0.99
    assert_close(
        *(run.predict("Student 1", "born_in").score.to_numpy() for run in (demo_run, on_gpu)),
        atol=1e-4,
        rtol=1e-4,
    )


@pytest.mark.gpu
@needs_gpu
@pytest.mark.parametrize("options", RECIPES)
def test_cuda_trains_as_well_as_the_cpu(options, tmp_path):
    kgzoo.train(epochs=20, device="cuda", out=tmp_path / "run", **options)
    runs = (
        kgzoo.load(tmp_path / "run", device="cpu"),
        kgzoo.train(epochs=20, device="cpu", **options),
    )
    on_gpu, on_cpu = (run.evaluate().metrics.loc["head_tail", "mrr"] for run in runs)
    assert on_gpu == pytest.approx(on_cpu, abs=0.1)


@pytest.mark.gpu
@needs_gpu
@pytest.mark.parametrize("options", TWO_DOMAINS)
def test_a_cuda_run_on_two_domains_answers_alike_on_the_cpu(domains, options, tmp_path):
    on_gpu = kgzoo.train(domains, epochs=8, device="cuda", out=tmp_path / "run", **options)
    runs = on_gpu, kgzoo.load(tmp_path / "run", device="cpu")
    for figures in (
        lambda run: run.evaluate().metrics["mrr"],
        lambda run: run.links().score,
        lambda run: run.matches().share,
    ):
        assert_close(*(figures(run).to_numpy() for run in runs), atol=0.02, rtol=0.02)


@pytest.mark.gpu
@needs_gpu
def test_cuda_resumes_a_large_graph_within_an_epoch(tmp_path, monkeypatch):
    monkeypatch.setattr("kgzoo.training.batches._FACTS_AT_ONCE", 500)
    monkeypatch.setattr("kgzoo.data.mapping._FEWEST_FACTS", 0)
    job = {"scorer": "hyper2", "epochs": 2, "device": "cuda", "checkpoint_every": 0}
    whole, step, calls = kgzoo.train(**job), TrainingStep.__call__, iter(range(7))
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(TrainingStep, "__call__", lambda *x: (next(calls), step(*x))[1])
        kgzoo.train(out=tmp_path / "run", **job)
    resumed = kgzoo.train(out=tmp_path / "run", resume=True, **job)
    assert_close(
        *([x["loss"] for x in run.history.epochs] for run in (resumed, whole)), rtol=1e-3, atol=0
    )


@pytest.mark.gpu
@needs_gpu
def test_cuda_resumes_continues_and_answers_as_the_cpu_does(tmp_path):
    kgzoo.train(epochs=2, device="cuda", out=(out := tmp_path / "run"))
    runs = kgzoo.train(epochs=4, out=out, resume=True), kgzoo.load(out, device="cpu")
    for figures in (
        lambda run: run.neighbours("music").distance,
        lambda run: run.score(least=5, probabilities=True).plausibility,
        lambda run: run.predict("Student 1", "lives_in", probabilities=True).probability,
        lambda run: run.vectors("relations"),
    ):
        assert_close(*(figures(run).to_numpy() for run in runs), atol=0.02, rtol=0.02)
    more = runs[0].score()[["head", "relation", "tail"]].assign(relation="new")
    assert kgzoo.train(more, continue_from=out, epochs=1).model.device.type == "cuda"


@pytest.mark.gpu
@needs_gpu
@pytest.mark.parametrize("options", [{}, {"scorer": "complex", "sampler": "same-type"}])
def test_cuda_takes_weights_false_facts_and_types_as_the_cpu_does(options, tmp_path):
    on_gpu = kgzoo.train(annotated_graph(), epochs=4, out=tmp_path / "run", **options)
    runs = on_gpu, kgzoo.load(tmp_path / "run", device="cpu")
    for figures in (
        lambda run: run.evaluate(candidates="type").metrics["mrr"].to_numpy(),
        lambda run: run.evaluate().classification["roc_auc"],
        lambda run: run.predict("N1", "binds", type="kind 1").score.to_numpy(),
    ):
        assert_close(*map(figures, runs), atol=0.02, rtol=0.02)
