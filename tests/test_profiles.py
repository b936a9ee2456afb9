"""The counting control, the profile scorer, and the cuts that it trains on."""

import math
from collections import Counter

import pytest
import torch
from torch.testing import assert_close

import kgzoo
from kgzoo.training.schedule import plan_schedule
from kgzoo.training.trainer import Trainer
from kgzoo_profiles import encoder
from support import frame, random_statements, same_weights


def small_graph():
    return frame(*random_statements(70, entities=20, widths=(0,)))


def all_triples(run):
    words = run.dataset.vocabulary
    return [(h, r, t) for h in words.entities for r in words.relations for t in words.entities]


def test_counting_is_its_formula():
    facts = set(map(tuple, small_graph().to_numpy().tolist()))
    counts = Counter(key for h, r, t in facts for key in ((h, (r, "head")), (t, (r, "tail"))))
    together = Counter((a, b) for e, a in counts for other, b in counts if e == other)

    def smoothed(entity, slot):
        passed = sum(
            count * together[own, slot] / sum(n for (a, _), n in together.items() if a == own)
            for (owner, own), count in counts.items()
            if owner == entity
        )
        return counts[entity, slot] + 0.1 * passed + 1e-6

    run = kgzoo.train(small_graph(), scorer="counting", epochs=3)
    triples = all_triples(run)
    expected = [
        math.log(
            smoothed(h, (r, "head"))
            * smoothed(t, (r, "tail"))
            / sum(fact[1] == r for fact in facts)
        )
        for h, r, t in triples
    ]
    assert run.score(frame(*triples)).score.tolist() == pytest.approx(expected, abs=1e-4)
    assert run.history.epochs == []


@pytest.mark.parametrize("scorer", ["counting", "profile", "rescal"])
@pytest.mark.parametrize("reciprocal", [False, True])
def test_every_shape_of_question_gives_a_triple_one_score(domains, scorer, reciprocal):
    run = kgzoo.train(domains, scorer=scorer, reciprocal=reciprocal, epochs=2, dim=6, device="cpu")
    model, sizes = run.model, run.model.scorer_sizes
    torch.manual_seed(0)
    triples = model.with_reciprocals(model.train).triples
    fixed = kgzoo.Facts(*triples[torch.randperm(len(triples))[:30]].T[..., None])
    for slot in "head", "relation", "tail":
        shared = torch.arange(sizes.relations if slot == "relation" else sizes.entities).repeat(2)[
            None
        ]
        for facts in fixed, kgzoo.Facts(fixed.head, fixed.relation[:1], fixed.tail):
            for candidates in shared, shared[:, :3], shared.expand(30, -1):
                asked = kgzoo.Queries(slot, facts)
                spread = torch.broadcast_tensors(*list(vars(asked.fill(candidates)).values())[:3])
                singly = model.scorer.score(kgzoo.Facts(*(ids.reshape(-1, 1) for ids in spread)))
                assert_close(
                    model.score(asked, candidates).flatten(), singly[:, 0], atol=1e-4, rtol=1e-4
                )


def test_neighbour_sums_and_their_gradients_are_the_plain_ones(monkeypatch):
    monkeypatch.setitem(encoder._EDGES_AT_ONCE, "cpu", 7)
    torch.manual_seed(0)
    edges = ends, slots, others = torch.randint(5, (3, 30))
    tables = vectors, filters = [
        torch.randn(5, 3, dtype=torch.float64, requires_grad=True) for _ in range(2)
    ]
    expected = torch.eye(5).double()[ends].T @ (vectors[others] * filters[slots])
    assert_close(encoder._NeighbourSums.apply(*tables, edges), expected)
    assert torch.autograd.gradcheck(encoder._NeighbourSums.apply, (*tables, edges))


def test_other_links_count_but_a_fact_is_no_evidence_for_itself():
    graph = frame(
        ("a", "r", "b"), ("b", "r", "a"), ("a", "s", "b"), ("b", "s", "c"), ("c", "r", "c")
    )
    run = kgzoo.train(graph, scorer="profile", epochs=0, device="cpu")
    links = run.model.scorer.local.other_links
    links.weights.data.fill_(0.1)
    asked = [("a", "r", "b"), ("b", "s", "a"), ("b", "s", "c"), ("c", "s", "b"), ("c", "r", "c")]
    facts = kgzoo.Facts(*run.dataset.vocabulary.encode(asked).triples.T[..., None])
    assert links(facts)[:, 0].tolist() == pytest.approx([2, 3, 0, 1, 0])


@pytest.mark.parametrize("reciprocal", [False, True])
def test_a_step_hides_every_link_between_its_questions_and_their_candidates(domains, reciprocal):
    run = kgzoo.train(domains, epochs=0, reciprocal=reciprocal, device="cpu")
    trainer = Trainer(run.model, run.dataset, run.settings, plan_schedule(run.settings.train, 1))
    sides, taught = run.dataset.domains.membership, []
    for batch in trainer.batch_sampler.epoch():
        linked = torch.zeros(len(sides), len(sides), dtype=torch.bool)
        linked[batch.visible.triples[:, 0], batch.visible.triples[:, 2]] = True
        linked = linked | linked.T
        assert 0.6 < len(batch.visible) / len(run.model.train) < 0.9
        for task in batch.parts:
            facts = task.queries.fill(trainer.step.sampler.sample(task.queries, task.frequency).ids)
            assert not linked[facts.head, facts.tail].any()
            assert (sides[facts.head] & sides[facts.tail]).all()
        taught += batch.triples.tolist()
    assert sorted(taught) == sorted(trainer.batch_sampler.facts.triples.tolist())


def test_the_default_beats_counting_across_domains_and_finds_symmetry_within(domains_run):
    result = domains_run.evaluate(slots="head,tail")
    assert domains_run.settings.values["scorer"] == "profile"
    assert (
        result.metrics.loc["inter", "hits@10"]
        > result.control.metrics.loc["inter", "hits@10"] + 0.1
    )
    assert result.metrics.loc["inter", "roc_auc"] > 0.9
    assert result.by_relation.loc[("knows", "intra"), "mrr"] > 0.5  # chance is 0.04


def test_held_out_links_change_no_weight_and_no_score(domains):
    alone = {name: domains / f"{name}.tsv" for name in ("domain1", "domain2")}
    options = {"epochs": 3, "validate_every": 3, "valid_size": 0, "device": "cpu"}
    runs = [kgzoo.train(data, **options) for data in (domains, alone)]
    assert same_weights(*runs)
    assert (
        runs[0].score(domains / "inter_test.tsv").equals(runs[1].score(domains / "inter_test.tsv"))
    )


def test_matches_pair_a_graph_with_its_relabelled_copy():
    graph = frame(*random_statements(500, entities=60, relations=8, widths=(0,)))
    copy = graph.sample(frac=1, random_state=0).assign(
        head=lambda rows: rows["head"] + "'", tail=lambda rows: rows["tail"] + "'"
    )
    run = kgzoo.train({"domain1": graph, "domain2": copy}, epochs=3, valid_size=0)
    matches = run.matches(top=1000)
    assert len(matches) == len(run.dataset.domains.only(1))
    assert (matches.domain1 + "'" == matches.domain2).all()
    assert matches.share.is_monotonic_decreasing and matches.share.between(0, 1).all()


@pytest.mark.parametrize("hops", [0, 2])
def test_the_smallest_domains_train(hops):
    data = {"domain1": frame(("a", "r", "b")), "domain2": frame(("c", "r", "c"))}
    run = kgzoo.train(data, epochs=5, hops=hops)
    assert len(run.links()) == 4 and len(run.matches()) == 2
