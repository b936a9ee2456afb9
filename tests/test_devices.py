"""Work stays on the chosen device."""

import pytest
import torch
from torch.testing import assert_close

import kgzoo
from kgzoo.ranking.ranker import rank_facts
from kgzoo.registry.settings import Settings
from kgzoo.training.budget import plan_budget
from kgzoo.training.rehearsal import rehearse
from kgzoo.training.trainer import Trainer

RECIPES = [
    {},
    {"scorer": "hyper2", "learn_curvature": True, "form": "no-translation"},
    {"recipe": "hyper2-paper"},
    {"optimizer": "radam", "aggregator": "mean", "loss": "margin", "negatives": 9},
]

TWO_DOMAINS = [
    {"regularizer": "mmd"},
    {"recipe": "interdomain-paper", "regularizer": "wd"},
    {"scorer": "rescal", "loss": "squared"},
    {"scorer": "counting"},
]

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.mark.parametrize("options", RECIPES)
def test_no_tensor_is_made_on_the_default_device(options):
    """Without a GPU, this finds tensors that would land on the CPU beside a model on CUDA."""
    run = kgzoo.train(epochs=1, device="cpu", **options)
    test = run.dataset.splits["test"]
    with torch.device("meta"):
        trainer = Trainer(
            run.model, run.dataset, run.settings, plan_budget(run.settings.train, 1000)
        )
        history = trainer.fit(progress=False)
        ranks = rank_facts(run.model, test, test, kgzoo.SLOTS, "fact")
        answers = run.predict("Student 1", "studied_at", "?", {"field": "music"})
    assert history.epochs[0]["loss"] < run.history.epochs[0]["loss"]
    assert ranks["rank"].ge(1).all() and len(answers) == 10


@pytest.mark.parametrize("options", TWO_DOMAINS)
def test_nor_on_two_domains(domains, options):
    run = kgzoo.train(domains, epochs=1, dim=8, device="cpu", **options)
    test = run.dataset.splits["test"]
    with torch.device("meta"):
        budget = plan_budget(run.settings.train, 1000)
        Trainer(run.model, run.dataset, run.settings, budget).fit(progress=False)
        ranks = rank_facts(run.model, test, test, kgzoo.SLOTS, "fact")
        lists = run.links(top=3), run.matches(top=3)
    assert ranks["rank"].ge(1).all() and list(map(len, lists)) == [3, 3]


def test_nor_by_a_reranker(reranked_run, monkeypatch):
    run, test = reranked_run, reranked_run.dataset.splits["test"]
    create = Settings.create

    def on_cpu(*arguments):  # modules are built on the default device, and then moved
        with torch.device("cpu"):
            return create(*arguments)

    monkeypatch.setattr(Settings, "create", on_cpu)
    with torch.device("meta"):
        model = rehearse(run.settings, run.dataset, run.model.without_reranker(), 1, progress=False)
        ranks = rank_facts(model, test, test, kgzoo.SLOTS, "fact")
        answers = run.predict("person1", "lives_in", explain=True)
    assert ranks["rank"].ge(1).all() and len(answers) == 10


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
