"""Growing a run, and starting from given weights or vectors."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import kgzoo
from kgzoo.runs.tensor_file import read_state
from support import canonical, facts_of, frame, random_statements, weights, write_splits

OLD = random_statements(700, entities=60)
MORE = [["new0", "fresh", "n1", "why", "new1"], *random_statements(500, 1, 70, 5)]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = write_splits(tmp_path_factory.mktemp("growth"), old=OLD, more=MORE, both=MORE + OLD)
    options = {"epochs": 3, "dim": 6, "curvature": 2, "aggregator": "mean"}
    kgzoo.train(folder / "old.txt", out=folder / "run", **options)
    return folder


@pytest.mark.parametrize("name", ["more.txt", "both.txt"])
def test_continuing_keeps_old_rows_scores_settings_and_splits(files, name):
    old = kgzoo.load(files / "run")
    grown = kgzoo.train(files / name, continue_from=old.path, epochs=0)
    assert grown.settings.values["curvature"] == 2
    for what in "entities", "relations":
        before = old.vectors(what)
        assert grown.vectors(what).iloc[: len(before)].equals(before)
    # Head scores go through the reciprocals, whose ids move when relations are added.
    assert grown.score(files / "old.txt").equals(old.score(files / "old.txt"))
    parts = {split: facts_of(grown, split) for split in kgzoo.SPLITS}
    assert set.union(*parts.values()) == set(map(canonical, OLD + MORE))
    assert sum(map(len, parts.values())) == len(set(map(canonical, OLD + MORE)))
    assert all(facts_of(old, split) < parts[split] for split in kgzoo.SPLITS)


GROWTH = {
    "entity": [["new", "p0", "n1"]],
    "relation": [["n0", "new", "n1"]],
    "role": [["n0", "p0", "n1", "new", "n2"]],
    "arity": [["n0", "p0", "n1", *["role0", "n2", "role0", "new"] * 3]],
}


@pytest.mark.parametrize("how", ["continue_from", "start_from"])
@pytest.mark.parametrize("scorer", kgzoo.components("scorer"), ids=lambda part: part.name)
def test_every_scorer_grows_by_entities_relations_roles_and_arities(tmp_path, scorer, how):
    reads_qualifiers = scorer.load().reads_qualifiers
    options = {"scorer": scorer.name, "dim": 4}
    for widths in [(0,), (0, 1)][: 1 + reads_qualifiers]:
        facts = random_statements(60, widths=widths)
        file = write_splits(tmp_path, old=facts) / "old.txt"
        old = kgzoo.train(file, out=tmp_path / "run", overwrite=True, **options, epochs=1)
        for more in list(GROWTH.values())[: None if reads_qualifiers else 2]:
            data = write_splits(tmp_path, all=more + facts) / "all.txt"
            same, trained = (
                kgzoo.train(data, **options, **{how: old.path}, epochs=epochs) for epochs in (0, 1)
            )
            assert facts_of(trained, "train") == set(map(canonical, more + facts))
            assert np.isfinite(trained.score().score).all()
            if scorer.name not in ("profile", "counting"):  # their scores follow the graph
                scores = [run.score(file)[["score", "head_score"]] for run in (old, same)]
                assert np.allclose(*scores, atol=1e-5)


def test_a_continued_run_learns_the_new_facts_and_can_replace_the_old(files, tmp_path):
    kgzoo.load(files / "run").save(out := tmp_path / "run")
    kgzoo.train(
        files / "more.txt", continue_from=out, out=out, overwrite=True, epochs=15, validate_every=15
    )
    answers = kgzoo.load(out).predict("new0", "fresh", "?", {"why": "new1"}, include_known=True)
    assert answers.label[0] == "n1"


@pytest.mark.parametrize("optimizer", ["adagrad", "adam", "radam"])
def test_the_optimizer_goes_on_where_it_was(files, tmp_path, optimizer):
    options = {"scorer": "hyper2", "epochs": 1, "dim": 4, "optimizer": optimizer}
    old = kgzoo.train(files / "old.txt", out=tmp_path / "old", **options)
    new = kgzoo.train(files / "more.txt", out=tmp_path / "new", continue_from=old.path, epochs=0)
    before, after = (
        read_state(run.path / "checkpoint.safetensors")["optimizer of stretches.weight"]
        for run in (old, new)
    )
    # There were 3 relations and are 6, each followed by their reciprocals.
    assert before["squares"].all() and not after["squares"][[3, 4, 5, 9, 10, 11]].any()
    assert after["squares"][[0, 1, 2, 6, 7, 8]].equal(before["squares"])


def test_starting_from_a_run_matches_labels_and_tests_nothing_it_learned(files):
    old = kgzoo.load(files / "run")
    options = {"dim": 6, "curvature": 2, "aggregator": "mean", "seed": 7}
    run = kgzoo.train(files / "both.txt", start_from=old.path, epochs=0, **options)
    assert run.dataset.vocabulary.entities.names[0] != old.dataset.vocabulary.entities.names[0]
    scores = [each.score(files / "old.txt")[["score", "head_score"]] for each in (run, old)]
    assert np.allclose(*scores, atol=1e-5)
    held = facts_of(run, "valid") | facts_of(run, "test")
    assert len(held) > 40 and not held & facts_of(old, "train")


def test_weights_with_relations_on_two_axes_follow_their_labels(tmp_path):
    triples = [(h, r, t) for h, r, t, *_ in OLD[:200]]
    options = {"scorer": "profile", "dim": 8, "valid_size": 0}
    old = kgzoo.train(frame(*triples), out=tmp_path / "run", epochs=3, **options)
    turned = sorted(
        triples, key=lambda triple: triple[1] != old.dataset.vocabulary.relations.names[2]
    )
    data = frame(("x", "extra", "y"), *turned)
    run = kgzoo.train(data, start_from=old.path, epochs=0, **options)
    assert weights(old)["local.other_links.weights"].any()
    assert np.allclose(*(each.score(frame(*triples)).score for each in (run, old)), atol=1e-4)


@pytest.mark.parametrize("ending", ["npz", "parquet", "tsv", "csv"])
@pytest.mark.parametrize("space", ["points", "tangents"])
def test_zero_epochs_leave_exported_vectors_as_they_were(tmp_path, ending, space):
    labels = ["007", "7", "NA", "=1+1", "'=1", "-5", 'a "b", c', "x\ty", "Zoë", "'"]
    data = frame(*((head, "r", tail) for head in labels for tail in labels[:3]))
    first = kgzoo.train(data, scorer="hyper2", epochs=3, dim=4)
    first.export(path := tmp_path / f"vectors.{ending}", tangent=space == "tangents")
    second = kgzoo.train(
        data[::-1], scorer="hyper2", epochs=0, start_from=path, start_as=space, seed=1
    )
    assert np.allclose(second.vectors().loc[labels], first.vectors().loc[labels], atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"header": False}, {"sep": ";"}, {"encoding": "utf-16"}])
def test_vectors_from_elsewhere_start_the_entities_that_they_name(tmp_path, options):
    given = pd.DataFrame([[3.0, 4.0], [1.0, -2.0], [9.0, 9.0]], ["007", "NA", "absent"])
    given.to_csv(tmp_path / "given.csv", **options)
    data = frame(("007", "r", "NA"), ("7", "r", "NA"))
    packed = pd.DataFrame({"name": given.index, "embedding": given.to_numpy().tolist()})
    packed.to_parquet(tmp_path / "given.parquet")
    for source in given, tmp_path / "given.csv", tmp_path / "given.parquet":
        vectors = kgzoo.train(data, scorer="rescal", epochs=0, start_from=source).vectors()
        assert vectors.loc[["007", "NA"]].to_numpy().tolist() == [[3, 4], [1, -2]]
        assert vectors.shape == (3, 2) and vectors.loc["7"].abs().max() < 2


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,3,4\n", {}, "norms up to 5, are not points.*--start-as tangents"),
        ("a,.1,.2\n", {"dim": 3}, "have 2 numbers, not --dim's 3"),
        ("z,.1,.2\n", {}, "none of the vectors' labels, such as 'z'"),
        ("a,.1,.2\na,.1,.3\n", {}, "'a' is there twice"),
        ("a,.1,.2\nb,.1\n", {}, "'b' lacks a number"),
        ("a,.1,.2\nb,.1,x\n", {}, "expected labels, each with its numbers"),
        ("a,\u22120.1,.2\n", {}, "expected labels, each with its numbers"),
        ("", {}, "expected labels"),
        ("a,.1,.2\n", {"scorer": "profile"}, "computes its entities' vectors"),
    ],
)
def test_unfit_vectors_are_explained(tmp_path, text, options, message):
    (tmp_path / "given.csv").write_text(text)
    with pytest.raises(kgzoo.KgzooError, match=message):
        kgzoo.train(
            frame(("a", "r", "b")),
            start_from=tmp_path / "given.csv",
            **{"scorer": "hyper2"} | options,
        )


def test_pickles_in_an_npz_file_are_not_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    np.savez(tmp_path / "given.npz", labels=np.array([Trap()]), vectors=np.zeros((1, 2)))
    with pytest.raises(kgzoo.KgzooError, match="expected labels"):
        kgzoo.train(frame(("a", "r", "b")), start_from=tmp_path / "given.npz")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("sizes", "added"), [({"valid_size": 0}, [0, 0]), ({"test_size": 5}, [None, 5])]
)
def test_sizes_say_how_many_new_facts_are_held_out(files, sizes, added):
    old = kgzoo.load(files / "run")
    new = kgzoo.train(files / "more.txt", continue_from=files / "run", epochs=0, **sizes)
    for split, count in zip(["valid", "test"], added, strict=True):
        # Those that give away an old fact of the split come on top.
        pairs = {frozenset(fact[:3]) for fact in facts_of(old, split)} if count else set()
        gained = facts_of(new, split) - facts_of(old, split)
        drawn = [fact for fact in gained if frozenset(fact[:3]) not in pairs]
        assert len(drawn) > 10 if count is None else len(drawn) == count


def test_one_table_saved_in_two_ways_adds_nothing(tmp_path):
    table = frame(("a", "r", "b"), ("b", "r", "c")).assign(Year=[1990, None])
    old = kgzoo.train(table, out=tmp_path / "run", epochs=0)
    table.to_csv(tmp_path / "floats.csv")
    table.convert_dtypes().to_csv(tmp_path / "same.csv")
    (tmp_path / "pairs.csv").write_text("a,r,b,Year,1990.0\n")
    for name in "same", "floats", "pairs":
        again = kgzoo.train(tmp_path / f"{name}.csv", continue_from=old.path, epochs=0)
        assert again.dataset.fingerprint == old.dataset.fingerprint


def test_continuing_keeps_the_columns_and_what_is_dropped(tmp_path):
    (path := tmp_path / "facts.csv").write_text("who,what,verb\na,b,r\n")
    old = kgzoo.train(path, out=tmp_path / "run", epochs=0, columns="who,verb,what")
    again = kgzoo.train(path, continue_from=old.path, epochs=0)
    assert again.dataset.fingerprint == old.dataset.fingerprint
    replace(old, dataset=replace(old.dataset, columns={})).save(tmp_path / "format-4")
    with pytest.raises(kgzoo.KgzooError, match="pass --columns again"):
        kgzoo.train(path, continue_from=tmp_path / "format-4")
    with pytest.raises(kgzoo.KgzooError, match="what the run dropped"):
        kgzoo.train(path, continue_from=old.path, columns="who,verb,what", drop_roles=True)
