"""Facts that give each other away stay in one split, and a figure says when they did not."""

import random

import pytest
from click.testing import CliRunner

import kgzoo
from kgzoo_cli.main import main
from support import decoded, facts_of, frame, write_splits

QUICK = {"scorer": "complex", "dim": 32, "epochs": 8, "device": "cpu"}

TWINS = {
    "symmetric": lambda head, relation, tail: [tail, relation, head],
    "inverse": lambda head, relation, tail: [tail, f"{relation} of", head],
    "duplicate": lambda head, relation, tail: [head, f"also {relation}", tail],
    "one inverse for all": lambda head, relation, tail: [tail, "related", head],
    "inverses by tail": lambda head, relation, tail: [tail, f"of {tail[-1]}", head],
    "qualified": lambda head, relation, tail: [head, relation, tail, "source", "n0"],
}


def random_edges(count=1500, entities=300, seed=0):
    rng = random.Random(seed)
    pairs = {tuple(sorted(rng.sample(range(entities), 2))) for _ in range(count)}
    return [[f"n{head}", f"r{rng.randrange(3)}", f"n{tail}"] for head, tail in sorted(pairs)]


def with_twins(kind, share=1.0):
    edges, rng = random_edges(), random.Random(1)
    return edges + [TWINS[kind](*edge) for edge in edges if rng.random() < share]


def pairs(facts):
    return {frozenset((fact[0], fact[2])) for fact in facts}


def share_no_pair(*parts):
    return sum(len(pairs(part)) for part in parts) == len(set.union(*map(pairs, parts)))


@pytest.mark.parametrize("share", [1, 0.3])
@pytest.mark.parametrize("kind", TWINS)
def test_twins_stay_in_one_split(tmp_path, kind, share):
    graph = write_splits(tmp_path, graph=with_twins(kind, share)) / "graph.txt"
    run = kgzoo.train(graph, epochs=0)
    stats = kgzoo.split_data(graph, tmp_path / "out")
    for parts in (
        [facts_of(run, split) for split in kgzoo.SPLITS],
        [decoded(tmp_path / "out", split) for split in kgzoo.SPLITS],
    ):
        assert share_no_pair(*parts) and min(map(len, parts)) > 80
    assert not any(stats["leakage"]["test"].values())
    assert run.evaluate(slots="tail").caveat == ""


def test_a_random_graph_stored_both_ways_cannot_be_predicted(tmp_path):
    graph = frame(*with_twins("symmetric"))
    kgzoo.split_data(graph, tmp_path / "leaky", no_leak=False)
    honest, leaky = (kgzoo.train(data, **QUICK) for data in (graph, tmp_path / "leaky"))
    assert honest.history.epochs[-1]["valid_mrr"] < 0.05
    assert leaky.history.epochs[-1]["valid_mrr"] > 0.3
    tuned = kgzoo.tune(graph, {"learning_rate": [0.1]}, grid=True, **QUICK)
    assert tuned.table["mean"][0] < 0.05


def test_relations_that_only_meet_by_chance_give_nothing_away():
    rng = random.Random(0)
    triples = {(rng.randrange(25), rng.randrange(4), rng.randrange(25, 50)) for _ in range(300)}
    facts = [tuple(map(str, triple)) for triple in sorted(triples, key=lambda _: rng.random())]
    assert len(pairs(facts[:250]) & pairs(facts[250:])) > 5
    stats = kgzoo.load_data({"train": frame(*facts[:250]), "test": frame(*facts[250:])}).stats()
    assert stats["leakage"]["test"]["given_away"] == 0


@pytest.mark.parametrize(("asked", "given"), [(1, 2), (40, 40), (41, 40)])
def test_sizes_are_met_as_far_as_whole_groups_allow(asked, given):
    run = kgzoo.train(frame(*with_twins("inverse")), scorer="complex", epochs=0, valid_size=asked)
    assert len(run.dataset.splits["valid"]) == given


@pytest.mark.parametrize("kind", ["symmetric", "inverse", "qualified"])
@pytest.mark.parametrize("how", ["continue_from", "start_from"])
def test_twins_that_come_later_are_not_tested_against_each_other(tmp_path, kind, how):
    later = with_twins(kind) + random_edges(900, seed=5)
    old = kgzoo.train(frame(*random_edges()), out=tmp_path / "run", epochs=0)
    graph = write_splits(tmp_path, later=later) / "later.txt"
    run = kgzoo.train(graph, epochs=0, **{how: old.path})
    twins = pairs(random_edges())
    parts = [facts_of(run, split) for split in kgzoo.SPLITS]
    fresh = pairs(random_edges(900, seed=5))
    assert share_no_pair(*([x for x in part if not pairs([x]) & fresh] for part in parts))
    assert all(pairs(part) & twins for part in parts)
    assert facts_of(old, "train") <= parts[0]


def test_a_held_out_fact_is_trained_on_if_its_twin_brings_an_entity(tmp_path):
    old = kgzoo.train(frame(*random_edges()), out=tmp_path / "run", epochs=0)
    held = min(facts_of(old, "test"))
    run = kgzoo.train(frame(held).assign(source="new"), continue_from=old.path, epochs=0)
    assert {held, (*held, ("source", "new"))} <= facts_of(run, "train")
    assert facts_of(run, "test") == facts_of(old, "test") - {held}


@pytest.fixture
def leaky(tmp_path):
    """Of its 60 test facts, 10 are in train, and 20 are there under an inverse relation."""
    edges = random_edges()
    inverses = [TWINS["inverse"](*edge) for edge in edges[30:]]
    test = edges[:30] + inverses[:20] + edges[-10:]
    return write_splits(tmp_path / "data", train=edges[30:] + inverses[20:], test=test)


def test_a_users_split_stays_and_its_leakage_is_told(leaky, tmp_path, caplog):
    run = kgzoo.train(leaky, out=tmp_path / "run", valid_size=0, **QUICK)
    assert facts_of(run, "test") == set(map(tuple, decoded(leaky, "test")))
    result = run.evaluate(slots="head,tail").to_dict()
    assert result["protocol"]["facts"] == {"held_out": 30, "given_away": 20, "learned": 10}
    assert result["protocol"]["held_out"] is False and "learned 10 of the test" in caplog.text
    mrr = {kind: groups["head_tail"]["mrr"] for kind, groups in result["by_leakage"].items()}
    assert mrr["learned"] > 0.5 > 0.1 > mrr["held_out"]

    shown = CliRunner().invoke(main, ["evaluate", str(run.path)]).stdout
    assert "Not a held-out result: the run was trained on 10 of these 60 facts" in shown
    assert f"held_out    head_tail  {mrr['held_out']:.3f}" in shown
    stats = CliRunner().invoke(main, ["data", "stats", str(leaky)]).stdout
    assert "Train gives away 50.0% of the test facts" in stats


def test_validation_after_a_final_fit_is_not_a_held_out_result(tmp_path):
    edges = random_edges()
    data = write_splits(tmp_path, train=edges[:-50], valid=edges[-50:])
    for train_on, is_held_out in ("train", True), ("train+valid", False):
        result = kgzoo.train(data, train_on=train_on, epochs=0).evaluate(data, split="valid")
        assert result.protocol["held_out"] is is_held_out
        assert ("trained on all 50 of these facts" in repr(result)) is not is_held_out


def test_what_the_first_weights_have_learned_is_never_forgotten(tmp_path):
    edges = random_edges()
    run = kgzoo.train(frame(*edges), out=tmp_path / "0", valid_size=0, epochs=0)
    data = write_splits(tmp_path / "data", train=edges[50:], test=edges[:50])
    for step in "12":
        kgzoo.train(data, start_from=run.path, out=tmp_path / step, epochs=0)
        run = kgzoo.load(tmp_path / step)
        assert run.evaluate(slots="tail").protocol["facts"]["learned"] == 50
    grown = kgzoo.train(frame(("n1", "new", "n2")), continue_from=run.path, epochs=0)
    assert grown.evaluate(slots="tail").protocol["facts"]["learned"] == 50
