"""Training, measuring and asking across two domains."""

import json
import shlex
from dataclasses import replace

import pytest
import torch
from click.testing import CliRunner
from torch.testing import assert_close

import kgzoo
from kgzoo.training.schedule import plan_schedule
from kgzoo.training.trainer import Trainer
from kgzoo_cli.main import main
from kgzoo_domains.auc import random_facts
from support import (
    domain_labels,
    frame,
    random_statements,
    read_tsv,
    same_weights,
    weights,
    write_splits,
)


@pytest.fixture(scope="module")
def qualified(tmp_path_factory):
    folder = tmp_path_factory.mktemp("qualified")
    graph = write_splits(folder / "graph", train=random_statements(900, entities=60))
    kgzoo.split_domains(graph, folder / "domains", size=30, overlap=0.2)
    return folder / "domains"


def pool_of(fact, answer, first, second):
    entities = {fact[0], *fact[2::2]}
    if within := [domain for domain in (first, second) if entities <= domain]:
        return "intra", set().union(*within)
    return "inter", next(
        (own for own in (first - second, second - first) if answer in own), first | second
    )


@pytest.mark.parametrize("filter", ["fact", "none"])
@pytest.mark.parametrize("with_qualifiers", [False, True])
def test_ranks_are_those_among_the_right_domains_entities(
    domains_run, domains, qualified, with_qualifiers, filter, tmp_path
):
    folder = qualified if with_qualifiers else domains
    run = kgzoo.train(folder, scorer="hyper2", epochs=2, dim=5) if with_qualifiers else domains_run
    tested = read_tsv(folder / "intra_test.tsv")[:10] + read_tsv(folder / "inter_test.tsv")[:25]
    result = run.evaluate(write_splits(tmp_path, test=tested), slots="head,tail", filter=filter)
    ranks = result.ranks.set_index(["fact", "slot"])
    for row, fact in enumerate(tested):
        for slot, place in ("head", 0), ("tail", 2):
            kind, pool = pool_of(fact, fact[place], *domain_labels(folder))
            if filter == "fact":
                known = (other for path in folder.iterdir() for other in read_tsv(path))
                same = (
                    other
                    for other in known
                    if other[:place] + other[place + 1 :] == fact[:place] + fact[place + 1 :]
                )
                pool = pool - {other[place] for other in same}
            question = [
                *fact[:place],
                "?",
                *fact[place + 1 : 3],
                list(zip(fact[3::2], fact[4::2], strict=True)),
            ]
            scores = run.predict(*question, top=999, include_known=True).set_index("label").score
            gaps = scores[sorted(pool - {fact[place]})] - scores[fact[place]]
            assert ranks.kind[row, slot] == kind
            assert 1 + (gaps > 1e-4).sum() <= ranks["rank"][row, slot] <= 1 + (gaps > -1e-4).sum()
    assert result.metrics.queries.to_dict() == {"inter": 50, "intra": 20}


def scorer_alone(run):
    return replace(run, model=run.model.without_reranker())


def test_roc_auc_is_the_share_of_true_facts_above_random_ones(domains_run, domains):
    dataset, (first, second) = domains_run.dataset, domain_labels(domains)
    true = read_tsv(domains / "inter_test.tsv")
    drawn = random_facts(
        dataset.vocabulary.encode(true), dataset.domains, len(dataset.vocabulary.relations)
    )
    drawn = list(dataset.vocabulary.decode(drawn))
    for fact, random in zip(true, drawn, strict=True):
        assert all(random[end] in pool_of(fact, fact[end], first, second)[1] for end in (0, 2))
    assert {fact[1] for fact in drawn} == set(dataset.vocabulary.relations)
    good, bad = (
        scorer_alone(domains_run).score(frame(*facts)).score.to_numpy() for facts in (true, drawn)
    )
    expected = (good[:, None] > bad).mean() + (good[:, None] == bad).mean() / 2
    assert domains_run.evaluate().metrics.loc["inter", "roc_auc"] == pytest.approx(
        expected, abs=1e-5
    )


def test_the_control_is_what_the_counting_scorer_gets(domains_run, domains):
    counting = kgzoo.train(domains, scorer="counting").evaluate(control=False)
    assert counting.control is None
    assert domains_run.evaluate().control.metrics.equals(counting.metrics)


@pytest.mark.parametrize("sampler", ["in-domain", "shared", "all"])
def test_negatives_come_from_the_facts_own_domain(qualified, sampler):
    options = {} if sampler == "all" else {"negatives": 3}
    run = kgzoo.train(
        qualified, scorer="hyper2", sampler=sampler, epochs=0, batch_size=8, device="cpu", **options
    )
    trainer = Trainer(run.model, run.dataset, run.settings, plan_schedule(run.settings.train, 1))
    sides, rivals = run.dataset.domains.membership, set()
    for task in (task for batch in trainer.batch_sampler.epoch() for task in batch.parts):
        if (queries := task.queries).slot != "relation":
            candidates = trainer.step.sampler.sample(queries, task.frequency)
            facts, ids = queries.fill(candidates.ids), candidates.ids.expand(len(queries), -1)
            within = sides[facts.head] & sides[facts.tail]
            for value in (value for block in facts.qualifiers for value in block.value.unbind(2)):
                within = within & sides[value]
            assert within.all() and (ids == queries.answers).sum(1).eq(1).all()
            assert torch.equal(candidates.of_answer(ids), queries.answers[:, 0])
            rivals.update(ids.flatten().tolist())
    assert len(rivals) == len(sides)


def test_predict_can_keep_to_a_domain(domains_run, domains):
    first, second = domain_labels(domains)

    def labels(head, among):
        return domains_run.predict(
            head, "likes", top=999, include_known=True, among=among
        ).label.tolist()

    own, shared = min(first - second), min(first & second)
    everyone = labels(own, "all")
    for among, expected in ("other", second - first), ("domain1", first), ("domain2", second):
        assert set(labels(own, among)) == expected
        assert labels(own, among)[0] == next(label for label in everyone if label in expected)
    with pytest.raises(kgzoo.KgzooError, match="use --among domain1 or domain2"):
        labels(shared, "other")


@pytest.mark.parametrize(("relation", "top"), [(None, 40), ("knows", 3), ("likes", 10**6)])
def test_links_are_the_best_of_all_crossing_triples(domains_run, domains, relation, top):
    first, second = domain_labels(domains)
    pairs = [(a, b) for a in first - second for b in second - first]
    relations = [relation] if relation else domains_run.dataset.vocabulary.relations
    crossing = {fact for a, b in pairs for r in relations for fact in ((a, r, b), (b, r, a))}
    scored = scorer_alone(domains_run).score(
        frame(*sorted(crossing - set(read_tsv(domains / "inter_valid.tsv"))))
    )
    links = domains_run.links(relation, top=top)
    assert links.score.tolist() == pytest.approx(scored.score.nlargest(top).tolist(), abs=1e-4)
    both = links.merge(scored, on=["head", "relation", "tail"], validate="1:1")
    assert both.score_x.tolist() == pytest.approx(links.score.tolist(), abs=1e-4)
    assert (both.score_x - both.score_y).abs().max() < 1e-4


def test_a_run_on_one_graph_says_that_it_has_no_domains(demo_run):
    for ask in (
        demo_run.matches,
        lambda: demo_run.predict("Student 1", "born_in", among="other"),
    ):
        with pytest.raises(kgzoo.KgzooError, match="needs a run on two domains"):
            ask()


@pytest.mark.parametrize("scorer", ["profile", "rescal", "counting"])
def test_a_reloaded_run_gives_the_same_figures(domains, scorer, tmp_path):
    run = kgzoo.train(domains, scorer=scorer, epochs=2, dim=8, out=tmp_path / "run", device="cpu")
    loaded = kgzoo.load(run.path, device="cpu")
    assert loaded.evaluate().metrics.equals(run.evaluate().metrics)
    assert loaded.matches().equals(run.matches())
    assert same_weights(run, kgzoo.train(domains, device="cpu", **run.settings.values))


def test_compiled_steps_keep_both_domains(domains, monkeypatch):
    monkeypatch.setattr(torch, "compile", lambda graph, **options: graph)
    options = {"scorer": "hyper2", "optimizer": "rsgd", "dim": 4, "epochs": 2, "batch_size": 128}
    runs = [kgzoo.train(domains, sampler="all", compile=x, **options) for x in ("always", "never")]
    assert_close(*map(weights, runs), atol=2e-3, rtol=1e-2)


def command(line, **paths):
    result = CliRunner().invoke(main, [str(paths.get(word, word)) for word in shlex.split(line)])
    assert result.exit_code == 0, result.output
    return result.stdout


def test_evaluate_prints_both_kinds_beside_the_control(domains_run):
    result = json.loads(
        command("evaluate RUN --json", RUN=domains_run.path), parse_constant=pytest.fail
    )
    for metrics in result["metrics"], result["control"]["metrics"]:
        assert (
            {"mrr", "hits@10", "roc_auc", "queries"}
            <= metrics["inter"].keys()
            == metrics["intra"].keys()
        )
        assert "roc_auc" not in metrics["relation"]
    assert result["protocol"]["candidates"] == "domain"
    text = command("evaluate RUN", RUN=domains_run.path)
    assert f"{result['control']['metrics']['inter']['mrr']:.3f}" in text.partition("control")[2]


def test_two_files_need_no_links_between_them(domains, tmp_path):
    paths = {"A": domains / "domain1.tsv", "B": domains / "domain2.tsv", "RUN": tmp_path / "run"}
    text = command(
        "train --domain1 A --domain2 B --scorer rescal --regularizer wd --epochs 4 --out RUN",
        **paths,
    )
    assert "intra" in text and "those are unmeasured" in text
    assert len(json.loads(command("links RUN --top 3 --json", **paths))) == 3
    assert json.loads(command("matches RUN --json", **paths))[0].keys() == {
        "domain1",
        "domain2",
        "share",
        "distance",
    }
