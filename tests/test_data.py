"""Facts as ids, sources and held-out facts."""

import os
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import kgzoo
from kgzoo.data.fact_table import group_rows
from kgzoo.data.holdout import prepare_splits
from support import encoded, random_statements, write_splits


@given(
    st.lists(st.lists(st.sampled_from([0, 1, 2**31, 2**40]), min_size=5, max_size=5), min_size=1)
)
def test_rows_are_grouped_exactly_even_when_they_cannot_be_packed(rows):
    distinct = sorted(set(map(tuple, rows)))
    assert group_rows(torch.tensor(rows)).tolist() == [distinct.index(tuple(row)) for row in rows]


def test_the_order_of_qualifiers_does_not_make_another_fact():
    facts, vocabulary = encoded(
        [list("arbxcyd"), list("arb"), list("arbydxc"), list("arbxdyc"), list("arb")]
    )
    assert list(vocabulary.decode(facts.distinct())) == [
        list("arbxcyd"),
        list("arb"),
        list("arbxdyc"),
    ]


def test_splits_share_one_vocabulary(tmp_path):
    dataset = kgzoo.load_data(
        write_splits(tmp_path, test=[list("cra")], Dev=[list("bsa")], train=[list("arbxd")])
    )
    assert (
        dataset.stats().items()
        >= {
            "entities": 4,
            "relations": 3,
            "main_relations": 2,
            "roles": 1,
            "facts": {"train": 1, "valid": 1, "test": 1},
            "arities": {"train": {"3": 1}, "valid": {"2": 1}, "test": {"2": 1}},
        }.items()
    )
    assert dataset.splits["test"].triples[0, 2] == dataset.splits["train"].triples[0, 0]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([], "no file named train"),
        (["test.txt"], "no train split"),
        (["train.csv", "train.txt"], "two train files"),
    ],
)
def test_unclear_folders_are_refused(tmp_path, files, message):
    for name in files:
        (tmp_path / name).write_text("a,b,c\n")
    with pytest.raises(kgzoo.KgzooError, match=message):
        kgzoo.load_data(tmp_path)


@pytest.mark.parametrize("seed", range(5))
def test_held_out_facts_leave_train_whole_and_do_not_leak(tmp_path, seed):
    dataset = kgzoo.load_data(
        write_splits(tmp_path, train=random_statements(400, entities=200, relations=40) * 2)
    )
    held = prepare_splits(dataset, {"valid": 60}, seed)
    train, valid, everything = (
        set(map(tuple, dataset.vocabulary.decode(facts)))
        for facts in (*held.splits.values(), dataset.splits["train"])
    )
    assert len(valid) == 60 and train | valid == everything and not train & valid
    assert held.count_unseen(held.splits["valid"]) == 0
    assert {fact[1] for fact in valid} <= {fact[1] for fact in train}


def test_an_impossible_holdout_names_a_size_that_works(tmp_path):
    dataset = kgzoo.load_data(write_splits(tmp_path, train=random_statements(100, entities=60)))
    with pytest.raises(kgzoo.KgzooError, match=r"at most \d+ facts") as error:
        prepare_splits(dataset, {"valid": 99}, 0)
    most = int(str(error.value).split("at most ")[1].split()[0])
    assert len(prepare_splits(dataset, {"valid": most}, 0).splits["valid"]) == most


@pytest.mark.skipif("KGZOO_DATA" not in os.environ, reason="needs KGZOO_DATA")
@pytest.mark.parametrize(
    ("name", "format", "counts"),
    [
        ("jf17k", "tuples", (28_645, 322, 76_379, 24_568)),
        ("wd50k", "statements", (47_155, 531, 166_435, 46_159)),
        ("fb15k237", "statements", (14_541, 237, 272_115, 20_466)),
    ],
)
def test_benchmarks_have_their_published_sizes(name, format, counts):
    stats = kgzoo.load_data(Path(os.environ["KGZOO_DATA"], name), format=format).stats()
    assert (
        stats["entities"],
        stats["relations"],
        stats["facts"]["train"],
        stats["facts"]["test"],
    ) == counts
