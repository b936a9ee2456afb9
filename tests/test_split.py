"""`data stats`, `data split`, and what `train` holds out of a lone file."""

import os
import re
import subprocess
import sys
from collections import Counter

import pytest

import kgzoo
from kgzoo.data.tsv import encode_tsv
from support import (
    canonical,
    contents,
    decoded,
    encoded,
    facts_of,
    random_statements,
    write_splits,
)

SPLITS = "train", "valid", "test"


@pytest.fixture
def graph(tmp_path):
    facts = random_statements(900, entities=150, relations=30)
    return write_splits(tmp_path, graph=facts) / "graph.txt"


def labels(facts):
    return {(min(place, 3) * (place % 2), x) for fact in facts for place, x in enumerate(fact)}


@pytest.mark.parametrize("seed", range(3))
def test_stats_equal_a_direct_count(tmp_path, seed):
    train, test = random_statements(300, seed), random_statements(200, seed + 9, entities=14)
    stats = kgzoo.load_data(write_splits(tmp_path, train=train, test=test)).stats()
    whole, triples = set(map(canonical, train)), {tuple(fact[:3]) for fact in train}
    new = {x for fact in test for x in fact[::2]} - {x for fact in train for x in fact[::2]}
    assert stats["arities"]["test"] == Counter(str(len(fact) // 2 + 1) for fact in test)
    assert stats["duplicates"]["train"] == len(train) - len(whole) > 0
    assert stats["unseen"]["test"] == {
        "entities": len(new),
        "facts": sum(bool(new & set(fact[::2])) for fact in test),
    }
    assert stats["leakage"]["test"].pop("given_away") >= stats["leakage"]["test"]["main_triples"]
    assert stats["leakage"]["test"] == {
        "facts": sum(canonical(fact) in whole for fact in test),
        "main_triples": sum(tuple(fact[:3]) in triples for fact in test),
        "reversed_triples": sum(tuple(fact[2::-1]) in triples for fact in test),
    }


@pytest.mark.parametrize("no_leak", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_split_loses_nothing_and_train_keeps_every_label(graph, tmp_path, no_leak, seed):
    kgzoo.split_data(graph, tmp_path / "out", valid=0.1, test=0.2, no_leak=no_leak, seed=seed)
    parts = [decoded(tmp_path / "out", split) for split in SPLITS]
    everything = set(map(canonical, decoded(graph)))
    assert sorted(canonical(fact) for part in parts for fact in part) == sorted(everything)
    assert labels(parts[0]) == labels(decoded(graph))
    assert [len(part) / len(everything) for part in parts] == pytest.approx(
        [0.7, 0.1, 0.2], abs=0.01
    )
    triples = [{tuple(fact[:3]) for fact in part} for part in parts]
    assert (sum(map(len, triples)) == len(set.union(*triples))) == no_leak


def test_a_seed_gives_the_same_split_in_another_process(graph, tmp_path):
    for seed in 5, 6:
        kgzoo.split_data(graph, tmp_path / str(seed), seed=seed)
    script = "import kgzoo, sys; kgzoo.split_data(*sys.argv[1:], seed=5)"
    environment = os.environ | {"PYTHONHASHSEED": "1"}
    subprocess.run([sys.executable, "-Pc", script, graph, tmp_path / "again"], env=environment)
    assert contents(tmp_path / "again") == contents(tmp_path / "5") != contents(tmp_path / "6")


def test_a_sparse_graph_is_told_shares_that_work(tmp_path):
    graph = write_splits(tmp_path, graph=random_statements(300, entities=600)) / "graph.txt"
    with pytest.raises(kgzoo.KgzooError, match="would work") as error:
        kgzoo.split_data(graph, tmp_path / "out", valid=0.3, test=0.3)
    assert not (tmp_path / "out").exists()
    valid, test = map(float, re.findall(r"0\.\d+", str(error.value)))
    assert kgzoo.split_data(graph, tmp_path / "out", valid=valid, test=test)["facts"]["test"] > 5


def test_split_tuples_are_statements_and_are_not_misread_as_tuples(tmp_path):
    rows = [["r", f"n{i % 5}", f"n{i % 7}", f"n{i % 3}"] for i in range(60)]
    graph = write_splits(tmp_path, graph=rows) / "graph.txt"
    kgzoo.split_data(graph, tmp_path / "out", format="tuples")
    assert {fact[3] for fact in decoded(tmp_path / "out")} == {"3"}
    with pytest.raises(kgzoo.KgzooError, match="use --format statements"):
        decoded(tmp_path / "out", format="tuples")


def test_train_splits_a_lone_file_and_does_not_offer_its_facts_as_news(graph, tmp_path):
    kgzoo.train(graph, out=tmp_path / "run", epochs=1)
    run = kgzoo.load(tmp_path / "run")
    parts = [facts_of(run, split) for split in SPLITS]
    assert set.union(*parts) == set(map(canonical, decoded(graph)))
    assert sum(map(len, parts)) == len(set.union(*parts))
    assert run.evaluate().metrics.loc["tail", "queries"] == len(parts[2]) > 20
    for head, relation, tail, *pairs in parts[2]:
        assert tail not in run.predict(head, relation, "?", pairs, top=999).label.tolist()
    assert list(kgzoo.train(graph, epochs=0, valid_size=0).dataset.splits) == ["train"]
    assert list(kgzoo.train(graph, epochs=0, test_size=0).dataset.splits) == ["train", "valid"]


def test_a_column_of_ids_is_named_as_the_reason_that_nothing_can_be_spared(tmp_path, caplog):
    table = [(*fact[:3], "id", f"row {n}") for n, fact in enumerate(random_statements(500))]
    with pytest.raises(kgzoo.KgzooError, match="try --drop-qualifiers id"):
        kgzoo.split_data(table, tmp_path / "out")
    kgzoo.train(table, epochs=0)
    assert "try --drop-qualifiers id" in caplog.text


@pytest.mark.parametrize("place", [0, 1])
def test_a_written_fact_that_looks_like_a_header_is_read_back(read, place):
    facts = [["a", "r", "b", "k", "c"], ["b", "r", "a"]]
    facts.insert(place, ["source", "type", "target"])
    assert read(encode_tsv(*encoded(facts))) == facts
