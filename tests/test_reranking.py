"""Runs with a reranker: what reaches a score, and what users get from it."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch
from click.testing import CliRunner
from torch.overrides import TorchFunctionMode

import kgzoo
from kgzoo.testing import check
from kgzoo_cli.main import main
from support import canonical, facts_of, family_graph, frame, random_statements, write_splits

FIXTURE = Path(__file__).parent / "fixtures" / "format-4"
QUICK = {"dim": 8, "epochs": 1, "walks": 64, "path_steps": 5, "device": "cpu"}


def held_out(run, relation):
    facts = run.dataset.vocabulary.decode(run.dataset.splits["test"])
    return [fact for fact in facts if fact[1] == relation and fact[0].startswith("person")]


def test_it_learns_a_rule_that_the_scorer_misses(reranked_run):
    def tails(run):
        return run.evaluate(slots="tail").by_relation.mrr["lives_in", "tail"]

    plain = kgzoo.load(reranked_run.path)
    plain.model = plain.model.without_reranker()
    assert tails(reranked_run) > 0.85 > 0.6 > tails(plain)


def test_explanations_are_training_facts_that_lead_from_the_question_to_the_answer(reranked_run):
    train, questions = facts_of(reranked_run, "train"), held_out(reranked_run, "lives_in")
    table = reranked_run.predict_many(frame(*[(*x[:2], "?") for x in questions]), explain=True)
    assert table.groupby("question").head(1).support.map(bool).mean() > 0.8
    for row in table.itertuples():
        for reason in row.support:
            assert 0 < reason["chance"] < 1
            assert {canonical(fact) for fact in reason["facts"]} <= train
            assert row.head in reason["facts"][0]
            assert any(row.label in fact for fact in reason["facts"])


def test_the_command_shows_them_and_writes_them(reranked_run, tmp_path):
    person = held_out(reranked_run, "lives_in")[0][0]
    ask = ["predict", str(reranked_run.path), "--head", person, "--relation", "lives_in"]
    ask += ["--explain", "--include-known"]
    answers = json.loads(CliRunner().invoke(main, [*ask, "--json"]).stdout)
    text = kgzoo.reason_as_text(answers[0]["support"][0])
    assert f"({person}, " in text
    assert f"\n    {text}\n" in CliRunner().invoke(main, ask).stdout
    CliRunner().invoke(main, [*ask, "--out", str(tmp_path / "answers.csv")])
    assert pd.read_csv(tmp_path / "answers.csv").support[0].startswith(text)
    assert not any(reranked_run.predict(person, "?", "town1", explain=True).support)


@pytest.mark.parametrize("scorer", ["roles", "hyper2"])
def test_a_run_without_a_fitted_reranker_is_explained_too(scorer):
    graph = family_graph(people=20).query("head != 'person4' or relation == 'child_of'")
    (town,) = graph.query("head == 'mother4'")["tail"]
    run = kgzoo.train(graph, scorer=scorer, epochs=1, valid_size=0)
    (support,) = run.predict("person4", "lives_in", candidates=[town], explain=True).support
    chain = [["person4", "child_of", "mother4"], ["mother4", "lives_in", town]]
    assert support[0] == {"chance": pytest.approx(19 / (19 + 4)), "facts": chain}


def test_predict_score_and_evaluate_agree_whatever_the_batch(reranked_run):
    run, facts = reranked_run, held_out(reranked_run, "lives_in")[:6]
    known = {fact for split in run.dataset.splits for fact in facts_of(run, split)}
    everything = {"top": 10_000, "include_known": True}
    together = run.predict_many(frame(*[("?", *fact[1:]) for fact in facts]), **everything)
    ranks = run.evaluate({"test": frame(*facts)}, slots="head", memory_mb=1).ranks["rank"]
    scored = run.score(frame(*facts))
    for number, (head, relation, tail) in enumerate(facts):
        alone = run.predict("?", relation, tail, **everything).set_index("label").score
        mine = together[together.question == number + 1].set_index("label").score
        assert mine[alone.index].to_numpy() == pytest.approx(alone.to_numpy(), abs=1e-4, rel=1e-4)
        assert scored.head_score[number] == pytest.approx(alone[head], abs=1e-4)
        others = alone[[(label, relation, tail) not in known for label in alone.index]]
        assert ranks[number] == 1 + (others > alone[head]).sum()
        listed = run.predict("?", relation, tail, candidates=[head], include_known=True)
        assert listed.score[0] == pytest.approx(alone[head], abs=1e-4)


def test_training_facts_come_first_and_the_rest_are_log_probabilities(reranked_run):
    answers = reranked_run.predict("?", "lives_in", "town1", top=10_000, include_known=True)
    facts = [(label, "lives_in", "town1") for label in answers.label]
    train = facts_of(reranked_run, "train")
    trained = pd.Series([fact in train for fact in facts])
    assert trained.any()
    assert (answers.score > 0).equals(trained)
    assert torch.tensor(answers.score[~trained].to_numpy()).logsumexp(0).abs() < 1e-4
    scores = reranked_run.score(frame(*facts[:30])).head_score
    assert scores.to_numpy() == pytest.approx(answers.score[:30].to_numpy(), abs=1e-4)


@pytest.mark.parametrize("train_on", ["train", "train+valid"])
def test_no_held_out_fact_reaches_a_score_unless_the_protocol_says_so(tmp_path, train_on):
    train, *others = (random_statements(n, seed, 40) for seed, n in enumerate([1300, 50, 50, 50]))

    def scores(name, valid, test):
        data = write_splits(tmp_path / name, train=train, valid=valid, test=test)
        run = kgzoo.train(data, train_on=train_on, **QUICK)
        assert run.model.reranking
        assert run.evaluate(slots="relation").protocol["trained_on"] == train_on
        return run.score(tmp_path / "first" / "test.txt")[["score", "head_score"]]

    first = scores("first", others[0], others[1])
    assert scores("other-test", others[0], others[2]).equals(first)
    assert scores("other-valid", others[2], others[1]).equals(first) == (train_on == "train")


def test_a_final_fit_keeps_the_test_facts_that_were_held_out_and_learns_the_rest():
    first, final = (
        kgzoo.train(family_graph(), epochs=0, train_on=each) for each in ("train", "train+valid")
    )
    assert facts_of(final, "test") == facts_of(first, "test")
    assert facts_of(final, "train") == facts_of(first, "train") | facts_of(first, "valid")
    with pytest.raises(kgzoo.KgzooError, match="no valid split"):
        final.evaluate(split="valid")


def test_an_interrupted_fit_resumes_without_training_the_scorer_again(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    whole = kgzoo.train(family_graph(), **QUICK)
    with monkeypatch.context() as patch:
        patch.setattr("kgzoo.runs.train.with_fitted_reranker", interrupt)
        with pytest.raises(KeyboardInterrupt):
            kgzoo.train(family_graph(), out=tmp_path / "run", **QUICK)
    so_far = kgzoo.load(tmp_path / "run")
    resumed = kgzoo.train(out=tmp_path / "run", resume=True, device="cpu")
    assert so_far.model.reranking is None
    assert resumed.history.epochs == so_far.history.epochs
    assert resumed.score().equals(whole.score())


def test_a_continued_run_reasons_from_the_new_facts(reranked_run):
    more = frame(("newcomer", "child_of", "mother7"), ("newcomer", "likes", "person3"))
    run = kgzoo.train(more, continue_from=reranked_run.path, epochs=1)
    (town,) = family_graph().query("head == 'mother7'")["tail"]
    assert run.predict("newcomer", "lives_in").label[0] == town


def test_a_question_that_every_entity_answers_has_finite_scores():
    labels = [f"n{index}" for index in range(34)]
    run = kgzoo.train(
        frame(*[(a, "meets", b) for a in labels for b in labels]), valid_size=0, **QUICK
    )
    assert run.predict("n0", "meets", top=50, include_known=True).score.gt(0).sum() == 34


def test_two_domains_refuse_it_by_name_and_go_without_it_otherwise(domains):
    with pytest.raises(kgzoo.KgzooError, match="for one graph"):
        kgzoo.train(domains, reranker="patterns")
    assert "reranker" not in kgzoo.train(domains, scorer="roles", epochs=0).settings.values


def test_the_contract_catches_a_reranker_that_peeks():
    class Peeking(kgzoo.Reranker):
        def fit(self, questions):
            pass

        def forward(self, queries, scores):
            return scores.scatter(1, queries.answers, 9).log_softmax(1)

    (problem,) = check(Peeking, timed=False).problems
    assert "depends on the answer" in problem


def test_fitting_asks_for_four_of_a_long_facts_qualifiers(tmp_path):
    asked = []

    class Counting(kgzoo.Reranker):
        def fit(self, questions):
            asked.extend(queries for queries, _ in questions if queries.slot == "qualifier")

        def forward(self, queries, scores):
            return scores.log_softmax(1)

    pairs = [label for n in range(9) for label in (f"role{n}", f"value{n}")]
    write_splits(tmp_path, train=[[f"a{n}", "r", f"b{n % 7}", *pairs] for n in range(1000)])
    kgzoo.train(tmp_path, reranker=Counting, valid_size=0, dim=8, epochs=1, device="cpu")
    heads, values = (
        torch.cat(x)[:, 0] for x in zip(*((q.facts.head, q.answers) for q in asked), strict=True)
    )
    assert len(heads) == len(set(zip(heads.tolist(), values.tolist(), strict=True))) == 4 * 125
    assert len(values.unique()) == 9


def test_the_default_training_does_not_import_the_compiler():
    program = "import kgzoo, sys; kgzoo.train(epochs=1); sys.exit('torch._dynamo' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_run_of_format_4_still_gives_its_answers():
    expected = json.loads((FIXTURE / "expected.json").read_text())
    run = kgzoo.load(FIXTURE / "run", device="cpu")
    for question, answers in expected:
        table = run.predict(*question, top=5)
        assert dict(zip(table.label, table.score, strict=True)) == pytest.approx(answers, abs=1e-3)


class Largest(TorchFunctionMode):
    numbers = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor):
            self.numbers = max(self.numbers, result.untyped_storage().nbytes() // result.itemsize)
        return result


def test_no_tensor_grows_with_the_square_of_the_qualifiers(tmp_path):
    wide = random_statements(300, widths=(200,))
    data = write_splits(tmp_path, train=wide + random_statements(900, entities=40))
    head, relation, tail, *pairs = wide[0]
    asked = [*zip(pairs[:-2:2], pairs[1:-2:2], strict=True), (pairs[-2], "?")]
    with Largest() as largest:
        run = kgzoo.train(data, valid_size=0, subgraph=8, **QUICK)
        answers = run.predict(head, relation, tail, asked, explain=True, include_known=True)
    assert answers.score[answers.label == pairs[-1]].item() > 0
    assert largest.numbers < len(wide) * 200**2 / 2
