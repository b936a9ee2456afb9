"""Files of questions, candidate lists, neighbours, plausibility and probabilities."""

import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import kgzoo
from kgzoo.data.demo import demo_splits
from kgzoo.inference import candidate_scores
from support import domain_labels, frame, random_statements, typed_graph, write_splits


def opened(fact, place):
    return [*fact[:place], "?", *fact[place + 1 :]]


def ask(run, question, **wishes):
    return run.predict(*question[:3], zip(question[3::2], question[4::2], strict=True), **wishes)


@pytest.mark.parametrize("wishes", [{"top": 4}, {"top": 99, "include_known": True}], ids=str)
def test_a_file_of_questions_gets_the_answers_of_each_alone(tmp_path, monkeypatch, wishes):
    facts, rng = random_statements(200), random.Random(0)
    run = kgzoo.train(write_splits(tmp_path / "data", train=facts), epochs=3)
    questions = [opened(fact, rng.choice([1, *range(0, len(fact), 2)])) for fact in facts[:60]]
    alone = [ask(run, question, **wishes) for question in questions]
    scorer = candidate_scores.CandidateScorer
    monkeypatch.setattr(
        candidate_scores, "CandidateScorer", lambda *given: scorer(*given, memory_mb=1)
    )
    answers = run.predict_many(write_splits(tmp_path, asked=questions) / "asked.txt", **wishes)
    assert answers.question.is_monotonic_increasing
    for number, (question, expected) in enumerate(zip(questions, alone, strict=True), 1):
        own = answers[answers.question == number].set_index("label")
        assert own.known.to_dict() == expected.set_index("label").known.to_dict()
        assert np.allclose(own.score, expected.score, atol=1e-4)
        assert (own["head"] == question[0]).all()


def test_a_question_without_one_mark_is_pointed_out(demo_run):
    questions = frame(("Amberland", "?", "Jadeland"), ("Amberland", "part_of", "Jadeland"))
    with pytest.raises(kgzoo.KgzooError, match=r"question 2, .*exactly one slot"):
        demo_run.predict_many(questions)


def test_equal_scores_are_listed_in_the_order_of_the_vocabulary():
    run = kgzoo.train(frame(*((f"n{i}", "r", "hub") for i in range(30))), scorer="hyper2", epochs=0)
    run.model.scorer.entities.weight.data.zero_()
    assert run.predict("hub", "r", top=3).label.tolist() == ["n0", "hub", "n1"]


def test_a_candidate_list_only_leaves_answers_out(demo_run, tmp_path):
    listed = ["Jadeland", "music", "Cobaltia", "Amberland", "music"]
    (tmp_path / "list.txt").write_text(
        '\ufeff"Jadeland"\r\n\r\n ' + "\r\n".join(listed[1:]), "utf-8"
    )
    question = "Student 1", "citizen_of", "?"
    for wishes in {}, {"include_known": True}, {"probabilities": True}:
        everything = demo_run.predict(*question, top=999, **wishes)
        expected = everything[everything.label.isin(listed)].reset_index(drop=True)
        for candidates in listed, tmp_path / "list.txt":
            found = demo_run.predict(*question, candidates=candidates, **wishes)
            pd.testing.assert_frame_equal(found, expected, atol=1e-4)
    relations = demo_run.predict("Student 1", "?", "music", candidates=["lives_in"])
    assert relations.label.tolist() == ["lives_in"]
    with pytest.raises(kgzoo.KgzooError, match="did you mean 'Jadeland'"):
        demo_run.predict(*question, candidates=["jadeland"])


def test_each_question_has_its_own_other_domain(domains, domains_run):
    first, second = domain_labels(domains)
    heads = [min(first - second), min(second - first)]
    answers = domains_run.predict_many(frame(*((h, "likes", "?") for h in heads)), among="other")
    assert set(answers.label[answers.question == 1]) <= second - first
    assert set(answers.label[answers.question == 2]) <= first - second
    assert set(domains_run.neighbours(heads[0], among="other").label) <= second - first


def test_the_last_part_of_an_iri_finds_it():
    triples = [(f"http://example.org/people/{name}", "r", "x") for name in [*range(20), "Ada"]]
    with pytest.raises(kgzoo.KgzooError, match=r"did you mean 'http://example\.org/people/Ada'"):
        kgzoo.train(frame(*triples), epochs=0).predict("ada", "r")


def test_neighbours_are_nearest_by_the_poincare_distance(demo_run):
    points = demo_run.vectors(tangent=True).astype(float)
    norms = np.linalg.norm(points, axis=1, keepdims=True)
    points = points * np.tanh(norms) / norms
    centre, room = points.loc["physics"], 1 - (points**2).sum(axis=1)
    distances = np.arccosh(1 + 2 * ((points - centre) ** 2).sum(axis=1) / room / room["physics"])
    expected = distances.drop("physics").nsmallest(20)
    found = demo_run.neighbours("physics", top=20)
    assert found.label.tolist() == expected.index.tolist()
    assert np.allclose(found.distance, expected)
    fields = {fact[4] for fact in demo_splits()["train"] if fact[3:4] == ("field",)}
    assert set(found.label[:3]) < fields


def test_neighbours_of_a_bilinear_scorer_are_nearest_by_angle():
    given = pd.DataFrame([[1.0, 0], [9, 1], [1, 1], [-1, 0]], list("abcd"))
    data = frame(("a", "r", "b"), ("c", "r", "d"))
    found = kgzoo.train(data, scorer="rescal", start_from=given, epochs=0).neighbours("a")
    assert found.label.tolist() == list("bcd")
    assert np.allclose(found.distance, [1 - 9 / 82**0.5, 1 - 0.5**0.5, 2])


def test_plausibility_is_the_standard_score_among_rivals(demo_run, tmp_path):
    facts = demo_splits()["test"][:5]
    scored = demo_run.score(write_splits(tmp_path, a=facts) / "a.txt", probabilities=True)
    for fact, found in zip(facts, scored.plausibility, strict=True):
        expected = 0
        for place in 0, 2:
            scores = ask(demo_run, opened(fact, place), top=999, include_known=True)
            scores = scores.set_index("label").score
            expected += (scores[fact[place]] - scores.mean()) / scores.std(ddof=0) / 2
        assert found == pytest.approx(expected, abs=1e-3)


def test_planted_errors_are_the_least_plausible_facts_of_their_own_graph(tmp_path):
    wrong = [["Student 1", "lives_in", "music"], ["Student 2", "citizen_of", "South Jadeland"]]
    data = write_splits(tmp_path, train=demo_splits()["train"] + wrong)
    found, splits = [], set()
    for seed in range(5):  # one training may learn an error well
        least = kgzoo.train(data, scorer="hyper2", epochs=10, seed=seed).score(least=25)
        splits |= set(least.split)
        assert len(least) == 25 and least.plausibility.is_monotonic_increasing
        found += least.merge(frame(*wrong)).split.tolist()
    assert splits == {"train", "valid"}
    assert len(found) >= 5  # of 10; by chance, 0.2


@pytest.fixture(scope="module")
def calibrated():
    return kgzoo.train(
        typed_graph(), scorer="hyper2", epochs=8, dim=16, valid_size=600, test_size=600
    )


def test_probabilities_of_answers_come_true_on_test_facts(calibrated):
    run = replace(calibrated, dataset=replace(calibrated.dataset, held_out=()))
    test = frame(*run.dataset.vocabulary.decode(run.dataset.splits["test"]))
    answers = run.predict_many(test.assign(tail="?"), top=999, probabilities=True)
    right = answers.label.to_numpy() == test["tail"].to_numpy()[answers.question - 1]
    bands = answers.assign(right=right).groupby(np.digitize(answers.probability, [0.01, 0.05]))
    totals = bands[["probability", "right"]].sum()
    assert len(totals) == 3 and (totals.right > 20).all()
    assert (abs(totals.probability - totals.right) < 0.35 * totals.right).all()
    assert answers.groupby("question").probability.is_monotonic_decreasing.all()


def test_probabilities_of_facts_come_true_among_as_many_altered_ones(calibrated):
    words = calibrated.dataset.vocabulary
    test, rng = frame(*words.decode(calibrated.dataset.splits["test"])), random.Random(1)
    altered = test.copy()
    for row in range(len(test)):
        altered.iloc[row, rng.choice([0, 2])] = rng.choice(words.entities.names)
    chances = calibrated.score(pd.concat([test, altered]), probabilities=True).probability
    true = pd.Series([1] * len(test) + [0] * len(test))
    bands = np.digitize(chances, [0.3, 0.7])
    assert len(set(bands)) == 3
    assert np.allclose(chances.groupby(bands).mean(), true.groupby(bands).mean(), atol=0.1)


def test_probabilities_need_validation_facts_and_leave_known_answers_blank(demo_run):
    answers = demo_run.predict("Student 1", "born_in", include_known=True, probabilities=True)
    assert answers.probability.isna().tolist() == answers.known.tolist() and answers.known[0]
    with pytest.raises(kgzoo.KgzooError, match=r"need 20 validation facts.*has 0"):
        kgzoo.train(frame(("a", "r", "b")), epochs=0).predict("a", "r", probabilities=True)


def test_neighbours_under_a_learned_curvature():
    run = kgzoo.train(scorer="hyper2", learn_curvature=True, epochs=1, dim=4)
    points, c = run.vectors().astype(float), run.model.scorer.entities.manifold.c.item()
    nearest = run.neighbours("music", top=1).iloc[0]
    x, y = points.loc["music"], points.loc[nearest.label]
    excess = 2 * c * ((x - y) ** 2).sum() / (1 - c * x @ x) / (1 - c * y @ y)
    assert c != 1 and nearest.distance == pytest.approx(np.arccosh(1 + excess) / c**0.5, rel=1e-3)


@pytest.mark.parametrize("scorer", ["roles", "hyper2", "transe", "counting"])
def test_a_lone_entity_has_no_neighbours(scorer):
    assert kgzoo.train(frame(("a", "r", "a")), scorer=scorer, epochs=0).neighbours("a").empty
