"""Reading a user's two graphs."""

import itertools

import pandas as pd
import pytest

import kgzoo
from support import frame, write_splits

FIRST = [("Ada", "lives_in", "London"), ("Bo", "lives_in", "Paris")]
SECOND = [("Cy", "lives_in", "Londres"), ("Di", "lives_in", "Paris")]
NUMBERED = [("0", "r", "1"), ("1", "r", "2")]


def sides(dataset):
    names = dataset.vocabulary.entities.names
    return dict(zip(names, dataset.domains.membership.tolist(), strict=True))


def aligned(folder, text, first=FIRST, second=SECOND, **options):
    write_splits(folder, domain1=first, domain2=second)
    (folder / "alignment.csv").write_bytes(text.encode())
    return kgzoo.load_data(folder, **options)


def test_equal_labels_are_one_entity():
    dataset = kgzoo.load_data({"domain1": frame(*FIRST), "domain2": frame(*SECOND)})
    assert sides(dataset) == {
        "Ada": 1,
        "London": 1,
        "Bo": 1,
        "Paris": 3,
        "Cy": 2,
        "Londres": 2,
        "Di": 2,
    }
    assert dataset.stats()["domains"] == {"domain1_only": 3, "shared": 1, "domain2_only": 3}


@pytest.mark.parametrize(
    "text",
    [
        "London,Londres\n",
        "Londres\tLondon",
        '\ufeffEnglish;French\r\n\r\n "London" ; Londres ;\r\n',
        "London,Londres\nParis,Paris\nLondon,Londres\n",
    ],
)
def test_an_alignment_gives_two_labels_one_id(tmp_path, text):
    dataset = aligned(tmp_path, text)
    assert sides(dataset) == {"Ada": 1, "London": 3, "Bo": 1, "Paris": 3, "Cy": 2, "Di": 2}
    assert dataset.vocabulary.entities["Londres"] == dataset.vocabulary.entities["London"]


def test_either_aligned_label_can_be_asked_after_reloading(tmp_path):
    pairs = pd.DataFrame({"en": ["London"], "fr": ["Londres"]})
    data = {"domain1": frame(*FIRST), "domain2": frame(*SECOND), "alignment": pairs}
    kgzoo.train(data, epochs=2, out=tmp_path / "run")
    run = kgzoo.load(tmp_path / "run")
    answers = [run.predict("?", "lives_in", city) for city in ("London", "Londres")]
    assert answers[0].equals(answers[1])
    assert set(answers[0].label) == {"Bo", "Di", "London", "Paris"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("London,Londres\nAda,Zoe\n", "alignment.csv: unknown domain-2 entity 'Zoe'"),
        ("LONDON,LONDRES\nAda,Cy\n", "unknown domain-1 entity 'LONDON'"),
        ("Lindon,Londres\n", "unknown domain-1 entity 'Lindon'"),
        ("London,Londres\nLondon,Cy\n", "'London' is paired with both 'Londres' and 'Cy'"),
        ("Paris,Londres\n", "both domains have a 'Paris'; .* --equal-labels different"),
        ("London,Londres\nAda\n", "expected a label from each domain, but 'Ada' is alone"),
        ("", "there are no pairs"),
    ],
)
def test_a_bad_alignment_is_explained(tmp_path, text, message):
    with pytest.raises(kgzoo.KgzooError, match=message):
        aligned(tmp_path, text)


def test_columns_that_partly_fit_are_not_swapped(tmp_path):
    longer = [*NUMBERED, ("2", "r", "3")]
    with pytest.raises(kgzoo.KgzooError, match="unknown domain-1 entity '1:3'"):
        aligned(tmp_path, "0,1\n3,2\n", NUMBERED, longer, equal_labels="different")


def test_labels_that_only_coincide_can_be_kept_apart(tmp_path):
    with pytest.raises(kgzoo.KgzooError, match="pass --equal-labels different"):
        kgzoo.load_data(write_splits(tmp_path, domain1=NUMBERED, domain2=NUMBERED))
    dataset = aligned(tmp_path, "0,2\n", NUMBERED, NUMBERED, equal_labels="different")
    assert sides(dataset) == {"1:0": 3, "1:1": 1, "1:2": 1, "2:0": 2, "2:1": 2}
    write_splits(tmp_path, inter_test=[("1", "r", "1")])
    with pytest.raises(kgzoo.KgzooError, match="start with 1: or 2:"):
        kgzoo.load_data(tmp_path, equal_labels="different")
    write_splits(tmp_path, inter_test=[("1:1", "r", "2:1")])
    run = kgzoo.train(tmp_path, equal_labels="different", epochs=1)
    assert run.evaluate(tmp_path).metrics.loc["inter", "queries"] == 2


def test_entities_that_no_domain_has_are_placed_ranked_and_counted(tmp_path):
    held_out = {
        "intra_test": [("Eve", "lives_in", "Londres")],
        "inter_test": [("Fay", "lives_in", "Londres"), ("Gus", "lives_in", "Rome")],
    }
    run = kgzoo.train(write_splits(tmp_path, domain1=FIRST, domain2=SECOND, **held_out), epochs=1)
    placed, result = sides(run.dataset), run.evaluate()
    assert (placed["Eve"], placed["Fay"], placed["Gus"] + placed["Rome"]) == (2, 1, 3)
    assert result.metrics.loc[["inter", "intra"], "queries"].tolist() == [4, 2]
    assert result.facts_with_unseen_entities == 3


def test_an_empty_file_of_held_out_links_is_no_file(tmp_path):
    dataset = kgzoo.load_data(write_splits(tmp_path, domain1=FIRST, domain2=SECOND, inter_valid=[]))
    assert list(dataset.splits) == ["train"]


def test_a_link_filed_under_the_wrong_kind_is_reported(tmp_path, caplog):
    stray = [("Ada", "lives_in", "Paris")]
    kgzoo.load_data(write_splits(tmp_path, domain1=FIRST, domain2=SECOND, inter_test=stray))
    assert "1 facts of inter_test are not inter-domain" in caplog.text


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"domain1": FIRST}, "has no domain2"),
        ({"domain1": FIRST, "domain2": []}, "domain2.txt holds no facts"),
        (
            {"domain1": FIRST + SECOND, "domain2": SECOND},
            "every entity of domain 2 is also in domain 1",
        ),
    ],
)
def test_bad_domains_are_explained(tmp_path, tables, message):
    with pytest.raises(kgzoo.KgzooError, match=message):
        kgzoo.train(write_splits(tmp_path, **tables))


def ring(labels):
    return frame(*((head, "r", tail) for head, tail in itertools.pairwise([*labels, labels[0]])))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([*range(50), "x"], [*range(1, 80)]),
        ([n for n in range(90) if n % 7], [n for n in range(90) if n % 5]),
        ([f"e{n}" for n in range(40)], [f"e{n}" for n in range(1, 60)]),
        ([*range(9), *"abcdefghijkl"], [*range(9), *"mnopqrstuvwx"]),
    ],
)
def test_two_graphs_that_both_count_from_the_start_are_ambiguous(first, second):
    graphs = {"domain1": ring(first), "domain2": ring(second)}
    with pytest.raises(kgzoo.KgzooError, match=r"--equal-labels different.*--equal-labels same"):
        kgzoo.load_data(graphs)
    shared = {
        reading: kgzoo.load_data(graphs, equal_labels=reading).stats()["domains"]["shared"]
        for reading in ("same", "different")
    }
    assert shared == {"same": len(set(first) & set(second)), "different": 0}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (range(100), range(95, 200)),
        (range(7000, 9000, 20), range(7020, 9100, 20)),
        ([*"abcdefghijkl", "s0", "s1", "s2"], [*"mnopqrstuvwx", "s0", "s1", "s2"]),
    ],
)
def test_numbers_from_one_scheme_are_shared(first, second):
    graphs = {"domain1": ring(list(first)), "domain2": ring(list(second))}
    assert kgzoo.load_data(graphs).stats()["domains"]["shared"] == len(set(first) & set(second))
