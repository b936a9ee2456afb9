"""Answers from more facts, or from another graph, with no training."""

import json

import pytest
from click.testing import CliRunner

import kgzoo
from kgzoo_cli.main import main
from support import as_text, family_graph, frame, write_splits

NEWCOMER = [("newcomer", "child_of", "mother7")]


def town_of(mother):
    return family_graph().query(f"head == '{mother}'")["tail"].item()


def other_families(people=60):
    """No label is one of the run's. Each third person's town is held out."""
    graph = family_graph(seed=1, people=people).drop(columns="registered_in")
    facts = [(f"x{h}", r, f"x{t}") for h, r, t in graph.to_numpy() if r != "citizen_of"]
    test = [x for x in facts if x[0].startswith("xperson") and x[1] == "lives_in"][::3]
    return {"train": [x for x in facts if x not in test], "test": test}


def command(*words, status=0):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_a_new_entity_is_answered_for_and_explained(reranked_run):
    before = reranked_run.predict("person1", "lives_in")
    run = reranked_run.with_facts(NEWCOMER)
    best = run.predict("newcomer", "lives_in", explain=True).iloc[0]
    assert best.label == town_of("mother7")
    assert best.support[0]["facts"][0] == list(NEWCOMER[0])
    assert run.predict("?", "lives_in", best.label, top=3).label.eq("newcomer").any()
    assert reranked_run.predict("person1", "lives_in").equals(before)
    assert "newcomer" not in reranked_run.dataset.vocabulary.entities


def test_another_graph_is_ranked_by_its_own_splits_and_entities(reranked_run):
    graph = other_families()
    run = reranked_run.with_graph(graph)
    result = run.evaluate(ties="worst")
    assert result.metrics.mrr["tail"] > 0.9 and result.protocol["held_out"]
    assert "relation" not in result.protocol["slots"]
    assert run.predict("xperson0", "lives_in", top=10_000).label.str.startswith("x").all()


def test_the_other_graphs_test_facts_reach_no_score(reranked_run):
    graph = other_families()
    asked = frame(*graph["test"])
    scores = [
        reranked_run.with_graph(graph | {"test": test}).score(asked).score
        for test in (graph["test"], graph["test"][:1])
    ]
    assert scores[0].equals(scores[1])


def test_the_runs_own_graph_gives_the_runs_own_ranks(reranked_run):
    expected = reranked_run.evaluate().ranks["rank"]
    for run in reranked_run.with_graph(reranked_run.dataset), reranked_run.with_facts():
        assert run.evaluate().ranks["rank"].equals(expected)


def test_facts_that_were_learned_do_not_pass_as_held_out(reranked_run):
    learned = list(reranked_run.dataset.vocabulary.decode(reranked_run.dataset.splits["train"]))
    run = reranked_run.with_graph({"train": learned[20:], "test": learned[:20]})
    assert run.evaluate(slots="tail").protocol["facts"]["learned"] == 20


def test_the_commands(reranked_run, tmp_path):
    (more := tmp_path / "more.tsv").write_text(as_text(NEWCOMER, "\t"))
    ask = "predict", reranked_run.path, "--head", "newcomer", "--relation", "lives_in", "--json"
    assert "unknown entity" in command(*ask, status=1).stderr
    assert json.loads(command(*ask, "--facts", more).stdout)[0]["label"] == town_of("mother7")

    graph = write_splits(tmp_path / "graph", **other_families())
    options = "--graph", graph, "--json"
    result = json.loads(command("evaluate", reranked_run.path, *options, "--ties", "worst").stdout)
    assert result["protocol"]["ties"] == "worst" and result["metrics"]["tail"]["mrr"] > 0.9
    scored = json.loads(command("score", reranked_run.path, graph / "test.txt", *options).stdout)
    assert min(row["score"] for row in scored) > -2
    assert "either" in command(*ask, "--facts", more, "--graph", graph, status=1).stderr


def test_a_qualifier_of_an_unknown_role_is_left_out_and_counted(reranked_run, caplog):
    run = reranked_run.with_facts([(*NEWCOMER[0], "since", "1999")])
    assert "1 qualifiers are left out" in caplog.text
    assert run.predict("newcomer", "lives_in").label[0] == town_of("mother7")


def test_a_graph_too_small_for_a_fitted_reranker_takes_new_entities_too():
    run = kgzoo.train(family_graph(people=100), epochs=1, dim=8, valid_size=0, subgraph=16)
    assert not run.model.reranking
    assert run.with_facts(NEWCOMER).predict("newcomer", "lives_in").label[0] == town_of("mother7")


def test_any_run_takes_more_facts_about_its_own_entities(demo_run):
    best = demo_run.predict("Student 1", "lives_in").label[0]
    run = demo_run.with_facts([("Student 1", "lives_in", best)])
    assert best not in run.predict("Student 1", "lives_in").label.tolist()


def test_what_cannot_be_answered_is_refused(reranked_run, demo_run, domains_run, tmp_path):
    run = reranked_run.with_facts(NEWCOMER)
    for work, message in [
        (lambda: reranked_run.with_facts([("a", "likes", "b")]), "unknown relation 'likes'"),
        (lambda: demo_run.with_facts([("Bo", "lives_in", "Oslo")]), "--reranker paths"),
        (lambda: domains_run.with_facts(NEWCOMER), "for one graph"),
        (lambda: run.predict("newcomer", "?", "town1"), "not for a relation"),
        (lambda: run.neighbours("newcomer"), "see --continue"),
        (lambda: run.save(tmp_path / "run"), "see --continue"),
    ]:
        with pytest.raises(kgzoo.KgzooError, match=message):
            work()


def test_under_worst_ties_an_equal_candidate_counts_in_full():
    facts = [(f"n{x}", "r", f"n{x + 1}") for x in range(9)]
    run = kgzoo.untrained({"train": facts[1:], "test": facts[:1]}, scorer="distmult")
    run.model.scorer.entities.weight.data.zero_()
    ranks = [run.evaluate(slots="tail", ties=x).ranks["rank"].item() for x in ("mean", "worst")]
    assert ranks == [5.5, 10]
