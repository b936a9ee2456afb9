"""The bridge to PyKEEN, in both directions."""

import pickle

import pytest
import torch
from pykeen.datasets import Nations, get_dataset
from pykeen.evaluation import RankBasedEvaluator
from pykeen.hpo import hpo_pipeline
from pykeen.models import DistMult, TransE
from pykeen.pipeline import pipeline
from pykeen.predict import predict_target
from torch.testing import assert_close

import kgzoo
from kgzoo_pykeen.data import to_triples_factory
from kgzoo_pykeen.evaluation import evaluate, pykeen_metrics
from kgzoo_pykeen.models import KgzooModel
from support import decoded, domain_labels, frame

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")

# The counting scorer has no weights to train.
SCORERS = [part.name for part in kgzoo.components("scorer") if part.name != "counting"]
QUIET = {"use_tqdm": False, "batch_size": 256}


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYSTOW_HOME", str(tmp_path))


def run_pipeline(model, epochs=2, inverse=False, fit=None, **arguments):
    arguments = {"dataset": Nations(create_inverse_triples=inverse), **arguments}
    arguments["model_kwargs"] = {"embedding_dim": 8, **arguments.get("model_kwargs", {})}
    return pipeline(
        model=model,
        training_kwargs={"num_epochs": epochs, **QUIET, **(fit or {})},
        evaluation_kwargs=QUIET,
        random_seed=0,
        device="cpu",
        **arguments,
    )


def their_metrics(model, dataset):
    known = [dataset.training.mapped_triples, dataset.validation.mapped_triples]
    test = dataset.testing.mapped_triples
    return RankBasedEvaluator().evaluate(model, test, additional_filter_triples=known, **QUIET)


def assert_same_metrics(ours, theirs):
    ours, theirs = pykeen_metrics(ours), theirs.to_flat_dict()
    assert len(ours) > 30 and ours == pytest.approx({key: theirs[key] for key in ours}, rel=1e-4)


@pytest.mark.parametrize("name", ["nations", "kinships", "umls"])
@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize(("model_class", "inverse"), [(DistMult, False), (TransE, True)])
def test_metrics_equal_pykeens_on_the_same_weights(name, tied, model_class, inverse):
    dataset = get_dataset(dataset=name, dataset_kwargs={"create_inverse_triples": inverse})
    model = model_class(triples_factory=dataset.training, embedding_dim=4, random_seed=0)
    if tied:
        for weight in model.parameters():
            weight.data.copy_(weight.sign())
    ours, theirs = evaluate(model, dataset), their_metrics(model, dataset)
    assert_same_metrics(ours, theirs)
    assert (ours.ranks["rank"] % 1 != 0).any() == tied


@pytest.mark.parametrize("inverse", [False, True])
def test_relations_of_a_pykeen_model_are_ranked_under_their_own_ids(inverse):
    dataset = Nations(create_inverse_triples=inverse)
    model = TransE(triples_factory=dataset.training, random_seed=0)
    test = dataset.testing.mapped_triples
    scores = model.predict_r(test[:, ::2])[:, :: 1 + inverse]
    expected = 1 + (scores > scores.gather(1, test[:, [1]])).sum(1)
    found = evaluate(model, dataset, slots="relation", filter="none").ranks["rank"]
    assert found.tolist() == expected.tolist()


@pytest.mark.parametrize(("loop", "inverse"), [("slcwa", False), ("lcwa", True)])
@pytest.mark.parametrize("scorer", SCORERS)
def test_any_scorer_trains_in_the_pipeline_and_ranks_alike_in_kgzoo(scorer, loop, inverse):
    result = run_pipeline(
        f"kgzoo-{scorer}", 3, inverse, training_loop=loop, optimizer_kwargs={"lr": 0.005}
    )
    assert result.losses[-1] < result.losses[0]
    ours = result.model.to_run(Nations()).evaluate(slots="head,tail")
    theirs = result.get_metric("both.realistic.inverse_harmonic_mean_rank")
    assert ours.metrics.loc["head_tail", "mrr"] == pytest.approx(theirs, abs=3e-3)


@pytest.mark.parametrize(("loop", "inverse"), [("slcwa", True), ("lcwa", False)])
def test_hyper2_learns_and_stays_on_the_ball_under_the_default_optimizer(loop, inverse):
    dataset = get_dataset(dataset="umls", dataset_kwargs={"create_inverse_triples": inverse})
    arguments = {"training_loop": loop, "model_kwargs": {"embedding_dim": 32}}
    fit = {"batch_size": {"slcwa": 128, "lcwa": 8}[loop]}
    result = run_pipeline("hyper2", 4, fit=fit, dataset=dataset, **arguments)
    assert result.model.scorer.entities.points().norm(dim=1).max() < 1
    assert result.get_metric("both.realistic.inverse_harmonic_mean_rank") > 0.3


def test_predict_target_and_pickling_see_the_same_scores():
    result = run_pipeline("hyper2", inverse=True, model_kwargs={"curvature": 0.5})
    model = pickle.loads(pickle.dumps(result.model))
    asked = {"relation": "embassy", "tail": "uk"}
    theirs = predict_target(model, **asked, triples_factory=result.training).df
    ours = result.model.to_run().predict(**asked, top=99, include_known=True)
    assert theirs.head_label.tolist() == ours.label.tolist()
    assert_close(theirs.score.tolist(), ours.score.tolist(), atol=1e-5, rtol=1e-5)
    batch = torch.tensor([[0, 3], [2, 5]])
    assert_close(model.score_t(batch, slice_size=5), model.score_t(batch))


def test_a_pykeen_checkpoint_resumes_to_the_same_weights(tmp_path):
    saving = {
        "checkpoint_name": "a.pt",
        "checkpoint_directory": tmp_path,
        "checkpoint_frequency": 0,
    }
    run_pipeline("hyper2", 2, fit=saving)
    resumed, whole = run_pipeline("hyper2", 4, fit=saving), run_pipeline("hyper2", 4)
    assert_close(resumed.model.state_dict(), whole.model.state_dict())


def test_tuning_tries_kgzoos_options():
    study = hpo_pipeline(
        dataset="nations",
        model="hyper2",
        model_kwargs_ranges={"curvature": {"type": float, "low": 0.1, "high": 2}},
        training_kwargs={"num_epochs": 1, **QUIET},
        evaluation_kwargs=QUIET,
        n_trials=2,
    ).study
    assert {"model.curvature", "model.embedding_dim"} <= study.best_params.keys()


@pytest.mark.parametrize("regularizer", ["wd", "mmd"])
def test_a_domain_regularizer_draws_the_domains_together_in_the_pipeline(domains, regularizer):
    data, labels = kgzoo.load_data(domains), domain_labels(domains)
    splits = {"training": to_triples_factory(data), "testing": to_triples_factory(data, "valid")}
    first, gaps = sorted(labels[0] - labels[1]), []
    apart = kgzoo.untrained(domains, scorer="rescal", dim=8).vectors()
    apart.loc[first] += 0.3
    for weight in 0, 100:
        options = {"domain_regularizer": regularizer, f"{regularizer}_weight": weight}
        arguments = {"model_kwargs": options | {"domains": labels, "start_from": apart}, **splits}
        model = run_pipeline(
            "kgzoo-rescal", 4, dataset=None, optimizer_kwargs={"lr": 0.02}, **arguments
        ).model
        vectors = model.to_run().vectors()
        gaps.append((vectors.loc[first].mean() - vectors.drop(first).mean()).abs().mean())
    assert gaps[1] < gaps[0] / 2


def nations_model(scorer, seed=0, **options):
    training = Nations().training
    return KgzooModel(triples_factory=training, scorer=scorer, random_seed=seed, **options).eval()


def test_new_weights_give_new_scores():
    first, second = (nations_model("profile", seed).reset_parameters_() for seed in (0, 1))
    second.scorer.views.weight.data.normal_()
    batch = torch.tensor([[0, 3], [2, 5]])
    assert not first.predict_t(batch).allclose(second.predict_t(batch))
    first.load_state_dict(second.state_dict())
    assert_close(first.predict_t(batch), second.predict_t(batch))


@pytest.mark.parametrize("scorer", [*SCORERS, "counting"])
def test_moving_a_model_moves_all_of_its_scorers_tensors(scorer):
    def tensors(value, depth=0):
        if isinstance(value, torch.Tensor):
            yield value
        elif depth < 12:
            parts = value if isinstance(value, list | tuple) else getattr(value, "__dict__", ())
            parts = value if isinstance(value, dict) else parts
            for part in parts.values() if isinstance(parts, dict) else parts:
                if not callable(part) or isinstance(part, torch.nn.Module):
                    yield from tensors(part, depth + 1)

    model = nations_model(scorer)
    model.predict_t(torch.tensor([[0, 3]]))
    assert {each.device.type for each in tensors(model.to("meta").scorer)} == {"meta"}


@pytest.mark.parametrize(
    "options", [{"reranker": "patterns"}, {"walks": 9}, {"regularizer": "wd"}, {"reciprocal": True}]
)
def test_an_option_that_the_bridge_would_overrule_is_refused(options):
    with pytest.raises(kgzoo.KgzooError, match=next(iter(options))):
        nations_model("roles", **options)


def test_a_run_from_pykeen_keeps_the_facts_that_filtering_needs(tmp_path, caplog):
    data, model = Nations(), nations_model("distmult")
    model.to_run(validation=data.validation, testing=data.testing).save(tmp_path / "run")
    assert not caplog.text
    ours = kgzoo.load(tmp_path / "run").evaluate(slots="head,tail")
    assert_same_metrics(ours, their_metrics(model, data))
    assert list(model.to_run().dataset.splits) == ["train"] and "only the training" in caplog.text


def test_a_class_is_a_model_too():
    from kgzoo_scorers.bilinear import DistMult as Ours

    assert isinstance(run_pipeline(KgzooModel, model_kwargs={"scorer": Ours}).model.scorer, Ours)


def test_pykeens_data_keeps_its_ids_and_comes_back():
    nations = Nations(create_inverse_triples=True)
    for source in nations, "pykeen:nations":
        data = kgzoo.load_data(source)
        for split, factory in ("train", nations.training), ("test", nations.testing):
            back = to_triples_factory(data, split)
            assert back.mapped_triples.equal(factory.mapped_triples)
            assert back.entity_to_id == factory.entity_to_id
    by_split = {"train": nations.training, "test": nations.testing}
    assert decoded(by_split, "test") == nations.testing.triples.tolist()
    run = kgzoo.train(nations.training, epochs=1)
    assert run.dataset.held_out == ("valid", "test") and len(run.score(nations.testing)) == 201
    with pytest.raises(kgzoo.KgzooError, match="did you mean 'nations'"):
        kgzoo.load_data("pykeen:nationz")


def test_qualifiers_are_not_dropped_unasked_on_the_way_to_pykeen():
    data = kgzoo.load_data(frame(("a", "r", "b"), ("a", "r", "b")).assign(year=[1, 2]))
    with pytest.raises(kgzoo.KgzooError, match="drop_qualifiers=True"):
        to_triples_factory(data)
    assert to_triples_factory(data, drop_qualifiers=True).triples.tolist() == [["a", "r", "b"]]


@pytest.mark.parametrize("name", ["complex", "transh", "mure", "tucker", "ermlp"])
def test_pykeens_interactions_learn_and_reload_as_scorers(name, tmp_path):
    options = {"scorer": "pykeen", "interaction": name, "dim": 8, "learning_rate": 0.1}
    run = kgzoo.train("pykeen:umls", epochs=1, out=tmp_path / "run", **options)
    metrics = kgzoo.load(run.path).evaluate().metrics
    assert metrics.equals(run.evaluate().metrics) and metrics.loc["head_tail", "mrr"] > 0.1
