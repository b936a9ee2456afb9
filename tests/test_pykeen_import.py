"""Models that PyKEEN has trained, as runs."""

import pytest
from pykeen.datasets import UMLS, Nations
from pykeen.pipeline import pipeline

import kgzoo
from kgzoo_pykeen.importing import to_run


def trained(model, inverses=False, **arguments):
    return pipeline(
        dataset=Nations(create_inverse_triples=inverses),
        model=model,
        model_kwargs={"embedding_dim": 12, **arguments},
        epochs=1,
        random_seed=0,
        device="cpu",
        use_tqdm=False,
    )


@pytest.mark.parametrize(
    ("model", "inverses", "arguments"),
    [
        ("TransE", False, {"scoring_fct_norm": 2}),
        ("ComplEx", True, {}),
        ("RotatE", False, {}),
        ("TransR", False, {"relation_dim": 5}),
        ("TuckER", False, {}),
        ("ConvE", True, {}),
        ("RGCN", False, {}),
    ],
)
def test_the_saved_run_ranks_as_pykeen_does(model, inverses, arguments, tmp_path):
    result = trained(model, inverses, **arguments)
    to_run(result, Nations()).save(tmp_path / "run")
    run = kgzoo.load(tmp_path / "run")
    expected = result.get_metric("both.realistic.inverse_harmonic_mean_rank")
    assert run.evaluate().metrics.mrr["head_tail"] == pytest.approx(expected, abs=1e-4)
    assert len(run.predict("uk", "embassy", include_known=True)) == 10
    run.export(tmp_path / "vectors.npz")
    run.report(tmp_path / "page.html", flaws=False)
    assert [epoch["loss"] for epoch in run.history.epochs] == result.losses


def test_a_model_that_would_score_otherwise_is_refused():
    model = trained("TransE", scoring_fct_norm=2).model
    with pytest.raises(kgzoo.KgzooError, match="gives the same scores"):
        to_run(model, Nations())
    assert to_run(model, Nations(), {"scoring_fct_norm": 2}).vectors().shape == (14, 12)
    with pytest.raises(kgzoo.KgzooError, match="other entities"):
        to_run(model, UMLS())
