"""Weights weight the loss, and false facts are negatives and are classified."""

import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import kgzoo
from kgzoo.inference.classification import best_threshold
from support import decoded, facts_of, frame, plain_graph, same_weights, typed_graph, write_splits

QUICK = {"scorer": "complex", "dim": 32, "device": "cpu"}


def labelled(seed=0):
    """People like works of their own taste, and are known not to like some others."""
    true, rng = typed_graph(seed), random.Random(seed)
    false = {
        (f"person{n % 240}", "likes", f"work{4 * rng.randrange(20) + (n + 1) % 4}")
        for n in range(1500)
    }
    return pd.concat(
        [true.assign(label=1), frame(*sorted(false)).assign(label=0)], ignore_index=True
    )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "labelled"
    kgzoo.train(labelled(), epochs=20, out=out, **QUICK)
    return kgzoo.load(out)


def test_a_heavier_fact_is_learned_as_the_likelier_answer():
    rows = [
        (f"a{n}", "r", f"b{(n + step) % 40}", weight)
        for n in range(40)
        for step, weight in [(0, 9), (7, 1)]
    ]
    table = pd.DataFrame(rows, columns=["head", "relation", "tail", "weight"])
    scores = kgzoo.train(table, epochs=300, valid_size=0, **QUICK).score(table).score.to_numpy()
    # Under a softmax, the best fit gives the two answers odds of 9 to 1.
    assert np.median(scores[::2] - scores[1::2]) == pytest.approx(np.log(9), rel=0.25)


def test_the_unit_of_the_weights_changes_nothing():
    table = frame(*plain_graph())
    plain, weighted = (
        kgzoo.train(x, epochs=2, **QUICK) for x in (table, table.assign(weight=64.0))
    )
    assert same_weights(plain, weighted)


def test_weights_are_saved_and_split_with_their_facts(tmp_path):
    table = frame(*plain_graph()).assign(weight=np.arange(1, 401) / 8)
    kgzoo.train(table, epochs=0, out=tmp_path / "run", **QUICK)
    kgzoo.split_data(table, tmp_path / "parts")
    for data in kgzoo.load(tmp_path / "run").dataset, kgzoo.load_data(tmp_path / "parts"):
        facts = data.facts(*data.splits)
        found = zip(data.vocabulary.decode(facts), facts.weights.tolist(), strict=True)
        assert {(*fact, weight) for fact, weight in found} == set(table.itertuples(index=False))


def test_a_loss_that_cannot_weight_says_so():
    with pytest.raises(kgzoo.KgzooError, match="cannot weight facts"):
        kgzoo.train(frame(*plain_graph()).assign(weight=2), scorer="rescal", loss="squared")


def test_false_rows_are_in_no_split_and_are_never_offered(run):
    false = {tuple(row[:3]) for row in labelled().itertuples(index=False) if not row.label}
    assert all(false.isdisjoint(facts_of(run, split)) for split in run.dataset.splits)
    counts = run.dataset.stats()["false_facts"]
    assert sum(counts.values()) == len(false)
    assert counts["test"] / len(false) == pytest.approx(0.05, abs=0.01)
    offered = run.predict("person0", "likes", top=999).label
    assert false.isdisjoint(("person0", "likes", label) for label in offered)


@pytest.mark.parametrize(
    "options", [{"scorer": "complex"}, {"scorer": "hyper2", "reciprocal": False}]
)
def test_false_facts_push_down_what_would_else_be_predicted(options):
    """Some people have a link that all their peers' would suggest, marked as false."""
    rows = [
        (f"p{n}", "likes", f"w{n % 5}{m}", int(m > 0 or n >= 25))
        for n in range(100)
        for m in range(4)
    ]
    table = pd.DataFrame(rows, columns=["head", "relation", "tail", "label"])

    def margin(weight):
        run = kgzoo.train(table, epochs=30, valid_size=0, false_weight=weight, dim=32, **options)
        scores = run.score(table).score
        return scores[table.label == 1].mean() - scores[table.label == 0].mean()

    assert margin(5) > 1.3 * margin(0) > 0


def test_classification_takes_its_thresholds_from_validation(run):
    found, data = run.evaluate().classification, run.dataset

    def scored(split):
        parts = [data.vocabulary.decode(facts[split]) for facts in (data.splits, data.false_facts)]
        tables = [run.score(list(x), least=9999).assign(truth=not n) for n, x in enumerate(parts)]
        return pd.concat(tables)

    valid, test = scored("valid"), scored("test")
    likes = valid[valid.relation == "likes"]  # no other relation has false facts
    own, shared = (
        best_threshold(x[found["measure"]].to_numpy(), x.truth.to_numpy()) for x in (likes, valid)
    )
    called = test[found["measure"]] > np.where(test.relation == "likes", own, shared)
    assert found["accuracy"] == pytest.approx((called == test.truth).mean())
    assert found["roc_auc"] == pytest.approx(roc_auc_score(test.truth, test[found["measure"]]))
    assert found["accuracy"] > max(test.truth.mean(), 0.8)


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=1))
def test_no_threshold_is_more_accurate_than_the_best(examples):
    scores, truth = map(np.array, zip(*examples, strict=True))
    most = max(((scores > cut) == truth).sum() for cut in range(-1, 7))
    assert ((scores > best_threshold(scores, truth)) == truth).sum() == most


def test_files_of_negatives_and_a_test_file_with_signs(tmp_path):
    facts = plain_graph()
    folder = write_splits(
        tmp_path / "a",
        train=facts[:300],
        valid=facts[300:340],
        test=facts[340:370],
        test_negatives=facts[370:],
    )
    run = kgzoo.train(folder, epochs=1, **QUICK)
    found = run.evaluate().classification
    assert (found["true"], found["false"], found["thresholds"]) == (
        30,
        30,
        "valid, against altered facts",
    )
    signed = [(*fact, "1" if n < 30 else "-1") for n, fact in enumerate(facts[340:])]
    assert run.evaluate(signed).classification == found
    assert run.evaluate(split="valid").classification is None


def test_a_split_keeps_false_facts_in_files_of_their_own(tmp_path):
    counts = kgzoo.split_data(labelled(), tmp_path / "parts")
    assert kgzoo.load_data(tmp_path / "parts").stats()["false_facts"] == counts["false_facts"]
    assert len(decoded(tmp_path / "parts" / "test_negatives.tsv")) == counts["false_facts"]["test"]


def test_continuing_can_mark_a_learned_fact_as_false(run):
    fact = min(facts_of(run, "train"))
    grown = kgzoo.train(frame(fact).assign(label=0), continue_from=run.path, epochs=1)
    assert fact not in facts_of(grown, "train")
    assert len(grown.dataset.false_facts["train"]) == len(run.dataset.false_facts["train"]) + 1
