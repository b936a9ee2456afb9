"""The evaluator against a ranking by brute force, and against its known traps."""

import pytest
import torch

import kgzoo
from kgzoo.data.vocabulary import Sizes
from kgzoo.evaluation.ranker import rank_facts
from support import encoded, frame, random_model, random_statements, scatter_weights, write_splits
from transcription import from_hyper2


def identity(statement, filter):
    pairs = sorted(zip(statement[3::2], statement[4::2], strict=True))
    return (*statement[:3], *(pairs if filter == "fact" else []))


def brute_force(oracle, vocabulary, statement, index, known, filter, reciprocal):
    """Scores each candidate statement by itself, on labels."""
    filter = "fact" if filter == "triple" and index > 2 else filter
    removed = set() if filter == "none" else {identity(each, filter) for each in known}

    def score(fact):
        entities = [vocabulary.entities[label] for label in [fact[0], *fact[2::2]]]
        ids = (vocabulary.relations[fact[1]], *entities)
        ids = oracle.reciprocal(ids) if index == 0 and reciprocal else ids
        return float(oracle(*map(torch.tensor, ids)).detach())

    labels = vocabulary.relations if index == 1 else vocabulary.entities
    rivals = [
        [*statement[:index], label, *statement[index + 1 :]]
        for label in labels
        if label != statement[index]
    ]
    scores = [score(rival) for rival in rivals if identity(rival, filter) not in removed]
    target = score(statement)
    return 1 + sum(each > target for each in scores) + sum(each == target for each in scores) / 2


@pytest.mark.parametrize("filter", kgzoo.FILTERS)
@pytest.mark.parametrize(
    ("pool", "combine", "reciprocal"),
    [("min", "add", True), ("mean", "concat", True), ("max", "add", False)],
)
def test_ranks_match_brute_force(filter, pool, combine, reciprocal):
    statements = random_statements(150, entities=8, relations=4, widths=(0, 0, 1, 1, 2, 4))
    known, vocabulary = encoded(statements)
    model = random_model(vocabulary.sizes, aggregator=pool, combine=combine, reciprocal=reciprocal)
    oracle = from_hyper2(model.scorer, pool, combine)
    rows = torch.arange(0, 150, 6)
    ranked = rank_facts(model, known[rows], known, kgzoo.SLOTS, filter)

    expected = [
        brute_force(oracle, vocabulary, fact, index, statements, filter, reciprocal)
        for fact in vocabulary.decode(known[rows])
        for index in [0, 2, 1, *range(4, len(fact), 2)]
    ]
    assert ranked["rank"].tolist() == expected
    assert set(ranked["slot"]) == set(kgzoo.SLOTS)


def test_the_filter_is_exact_even_if_all_hashes_collide(demo_run, monkeypatch):
    expected = demo_run.evaluate().ranks
    monkeypatch.setattr("kgzoo.model.known._MULTIPLIERS", (0, 0, 0))
    assert demo_run.evaluate().ranks.equals(expected)


def test_each_filter_removes_more_than_the_last():
    known, vocabulary = encoded(random_statements(300))
    model = random_model(vocabulary.sizes)
    none, fact, triple = (
        rank_facts(model, known, known, ["tail"], each)["rank"]
        for each in ("none", "fact", "triple")
    )
    assert (none >= fact).all() and (fact >= triple).all()
    assert none.sum() > fact.sum() > triple.sum()


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("memory_mb", [0.01, 0.3])
def test_ranks_do_not_depend_on_chunks_or_threads(memory_mb, threads):
    known, vocabulary = encoded(random_statements(600, entities=300, relations=2))
    model, facts = random_model(vocabulary.sizes), known[torch.arange(60)]
    expected = rank_facts(model, facts, known, kgzoo.SLOTS, "fact")
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        assert rank_facts(model, facts, known, kgzoo.SLOTS, "fact", memory_mb).equals(expected)
        assert torch.get_num_threads() == threads
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize("floats", [1, 64])
def test_tiles_fill_the_memory_budget_by_what_the_scorer_declares(monkeypatch, floats):
    known, _ = encoded(random_statements(900, widths=(0,), entities=100))
    model, sizes = random_model(Sizes(5000, 3, 2), dim=64), []

    def score(facts):
        held = torch.zeros(len(facts.head), facts.tail.shape[1], floats)
        sizes.append(held.nbytes)
        return held.sum(-1)

    monkeypatch.setattr(model.scorer, "score", score)
    monkeypatch.setattr(model.scorer, "is_factorised", floats == 1)
    monkeypatch.setattr("kgzoo.evaluation.ranker.worker_count", lambda _: 1)
    rank_facts(model, known, known, ["tail"], "fact", memory_mb=8)
    assert 8 * 2**20 / 64 < max(sizes) < 8 * 2**20 / 4


def test_chunks_shrink_when_the_device_runs_out_of_memory(monkeypatch):
    known, _ = encoded(random_statements(300, widths=(0,), entities=100))
    model = random_model(Sizes(5000, 3, 2))
    expected, score, refused = rank_facts(model, known, known, ["tail"], "fact"), model.score, []

    def with_little_room(queries, candidates):
        if len(queries) * candidates.shape[1] > room:
            refused.append(candidates)
            raise torch.OutOfMemoryError
        return score(queries, candidates)

    monkeypatch.setattr(model, "score", with_little_room)
    room = 200_000
    assert rank_facts(model, known, known, ["tail"], "fact").equals(expected) and refused
    room = 0
    with pytest.raises(torch.OutOfMemoryError):
        rank_facts(model, known, known, ["tail"], "fact")


def test_a_constant_scorer_gets_the_middle_rank(monkeypatch):
    known, vocabulary = encoded(random_statements(40))
    model = random_model(vocabulary.sizes)
    monkeypatch.setattr(model.scorer, "score", lambda facts: torch.zeros(1, 1))
    assert set(rank_facts(model, known, known, ["head", "qualifier"], "none")["rank"]) == {6.5}


@pytest.mark.parametrize("filter", kgzoo.FILTERS)
def test_a_perfect_scorer_is_always_first(filter, monkeypatch):
    known, vocabulary = encoded([[f"n{i}", "next", f"n{i + 1}"] for i in range(90)])
    model = random_model(vocabulary.sizes, reciprocal=False)
    monkeypatch.setattr(model.scorer, "score", lambda facts: (facts.tail == facts.head + 1).float())
    assert set(rank_facts(model, known, known, ["head", "tail"], filter)["rank"]) == {1}


@pytest.mark.parametrize("entities", [13, 1001, 9973])
@pytest.mark.parametrize("count", [1, 7, 300])
@pytest.mark.parametrize("pool", ["min", "mean"])
def test_entities_with_equal_vectors_tie_in_float32(entities, count, pool):
    known, _ = encoded(random_statements(count, widths=(2,) if count == 1 else (0, 1, 2)))
    model = random_model(Sizes(entities, 3, 2), dtype=torch.float32, dim=50, aggregator=pool)
    for table in model.scorer.entities, model.scorer.head_bias, model.scorer.tail_bias:
        table.weight.data[:] = table.weight.data[0].clone()
    ranks = rank_facts(model, known, known, ["head", "tail", "qualifier"], "none")["rank"]
    assert set(ranks) == {(entities + 1) / 2}


@pytest.mark.parametrize("damage", [torch.nan, torch.inf])
def test_one_damaged_vector_is_an_error(damage):
    known, _ = encoded(random_statements(20))
    model = random_model(Sizes(40, 3, 2))
    model.scorer.entities.weight.data[39, 0] = damage
    with pytest.raises(kgzoo.KgzooError, match="NaN or infinite score"):
        rank_facts(model, known, known, ["tail"], "fact")


def test_metrics_and_breakdowns_follow_from_the_ranks(tmp_path):
    statements = random_statements(200, entities=30)
    run = kgzoo.train(
        write_splits(tmp_path, train=statements[:150], test=statements[150:]), epochs=0
    )
    scatter_weights(run.model)
    result = run.evaluate()
    summary, ranks = result.to_dict(), list(result.ranks.itertuples())

    def expected(slots, keep=lambda row: True):
        kept = [row.rank for row in ranks if row.slot in slots and keep(row)]
        hits = {f"hits@{k}": sum(rank <= k for rank in kept) / len(kept) for k in (1, 3, 10)}
        mrr = sum(1 / rank for rank in kept) / len(kept)
        return pytest.approx(
            {"mrr": mrr, "mr": sum(kept) / len(kept), **hits, "queries": len(kept)}
        )

    assert summary["metrics"]["relation"] == expected({"relation"})
    assert summary["metrics"]["all_entities"] == expected({"head", "tail", "qualifier"})
    assert summary["by_arity"]["n-ary"]["head_tail"] == expected(
        {"head", "tail"}, lambda row: len(statements[150 + row.fact]) > 3
    )
    assert summary["by_relation"]["p1"]["tail"] == expected(
        {"tail"}, lambda row: statements[150 + row.fact][1] == "p1"
    )
    assert list(run.evaluate(slots="tail,head").metrics.index) == ["head", "tail", "head_tail"]


def test_facts_with_unseen_entities_are_ranked_and_counted():
    train = frame(("a", "likes", "b"), ("b", "likes", "c"))
    test = frame(("a", "likes", "c"), ("a", "likes", "stranger"))
    result = kgzoo.train({"train": train, "test": test}, epochs=1).evaluate()
    assert result.metrics.loc["head_tail", "queries"] == 4
    assert result.facts_with_unseen_entities == 1
