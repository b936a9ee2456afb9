"""`kgzoo data domains`."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kgzoo
from kgzoo.data.tsv import encode_tsv
from support import (
    canonical,
    domain_labels,
    encoded,
    frame,
    random_statements,
    read_tsv,
    typed_graph,
    write_splits,
)

NAMES = "domain1", "domain2", "intra_test", "inter_valid", "inter_test"


def tables(folder):
    return {name: read_tsv(folder / f"{name}.tsv") for name in NAMES}


@pytest.mark.parametrize("overlap", [0, 0.1])
@pytest.mark.parametrize("widths", [(0,), (0, 0, 1, 2)])
@pytest.mark.parametrize("seed", [0, 1])
def test_a_split_is_the_graph_induced_by_its_domains(tmp_path, overlap, widths, seed):
    statements = random_statements(2500, entities=300, relations=60, widths=widths)
    source = write_splits(tmp_path / "graph", train=statements[:2000], test=statements[1500:])
    counts = kgzoo.split_domains(source, tmp_path / "out", size=100, overlap=overlap, seed=seed)
    made, (first, second) = tables(tmp_path / "out"), domain_labels(tmp_path / "out")

    assert counts["facts"] == {name: len(facts) for name, facts in made.items()}
    assert list(counts["entities"].values()) == [
        len(first - second),
        len(first & second),
        len(second - first),
    ]
    assert 60 < len(first) <= 100 and overlap * 50 <= len(first & second) <= overlap * 100
    relations = {fact[1] for fact in made["domain1"]}
    assert relations == {fact[1] for fact in made["domain2"]}

    def within(fact, entities):
        return {fact[0], *fact[2::2]} <= entities

    induced = [fact for fact in statements if fact[1] in relations and within(fact, first | second)]
    ones, twos, held = (set(map(canonical, made[name])) for name in NAMES[:3])
    for train, entities in (ones, first), (twos, second):
        assert train == {canonical(fact) for fact in induced if within(fact, entities)} - held
    intra = {canonical(fact) for fact in induced if within(fact, first) or within(fact, second)}
    assert held <= intra and len(made["intra_test"]) == round(len(intra) * 0.05)
    inter = list(map(canonical, made["inter_valid"] + made["inter_test"]))
    assert sorted(inter) == sorted(set(map(canonical, induced)) - intra)
    assert len(made["inter_valid"]) == round(len(inter) * 0.2)


def test_the_seed_decides_the_split(tmp_path):
    for name, seed in ("a", 1), ("b", 1), ("c", 2):
        kgzoo.split_domains(typed_graph(), tmp_path / name, size=100, seed=seed)
    assert tables(tmp_path / "a") == tables(tmp_path / "b") != tables(tmp_path / "c")


def test_gzipped_files_split_as_plain_ones_do(tmp_path):
    text = typed_graph().to_csv(index=False).encode()
    (tmp_path / "plain.csv").write_bytes(text)
    (tmp_path / "packed.csv.gz").write_bytes(gzip.compress(text))
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(text)[:-99])
    kgzoo.split_domains(tmp_path / "plain.csv", tmp_path / "a", size=100)
    kgzoo.split_domains(tmp_path / "packed.csv.gz", tmp_path / "b", size=100)
    assert tables(tmp_path / "a") == tables(tmp_path / "b")
    with pytest.raises(kgzoo.KgzooError, match="damaged gzip"):
        kgzoo.load_data(tmp_path / "cut.csv.gz")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 200}, "need 400 entities, but the graph has 332; .* up to 166"),
        ({"size": 0}, "--size must be at least 2"),
        ({"size": 100, "overlap": 3}, "--overlap must be below 1"),
        ({"size": 100, "overlap": -0.1}, "--overlap must be at least 0"),
        ({"size": 100, "overlap": 0.001}, "would share no entities"),
        ({"size": 100, "overlap": 0.999}, "would share all entities"),
        ({"size": 2}, "have no fact; raise --size"),
        ({"size": 14}, "too few to hold out tests; raise --size"),
    ],
)
def test_an_impossible_split_is_explained_and_writes_nothing(tmp_path, options, message):
    with pytest.raises(kgzoo.KgzooError, match=message):
        kgzoo.split_domains(typed_graph(), tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_domains_without_a_common_relation_are_explained(tmp_path):
    chain = frame(*((f"n{i}", f"r{i}", f"n{i + 1}") for i in range(99)))
    with pytest.raises(kgzoo.KgzooError, match="share no relation"):
        kgzoo.split_domains(chain, tmp_path / "out", size=50)


def test_files_are_replaced_only_when_asked(tmp_path):
    (tmp_path / "domain1.tsv").write_text("mine")
    with pytest.raises(kgzoo.KgzooError, match="pass --overwrite"):
        kgzoo.split_domains(typed_graph(), tmp_path, size=100)
    assert (tmp_path / "domain1.tsv").read_text() == "mine"
    kgzoo.split_domains(typed_graph(), tmp_path, size=100, overwrite=True)
    assert all(tables(tmp_path).values())


@given(
    st.lists(
        st.text('"a, ;é=', min_size=1).filter(lambda text: text == text.strip()),
        min_size=3,
        max_size=3,
    )
)
def test_written_labels_are_read_back_unchanged(tmp_path_factory, labels):
    path = tmp_path_factory.mktemp("tsv") / "facts.tsv"
    path.write_bytes(encode_tsv(*encoded([labels])))
    dataset = kgzoo.load_data(path)
    assert list(dataset.vocabulary.decode(dataset.splits["train"])) == [labels]


def test_a_label_that_tsv_cannot_hold_is_refused():
    with pytest.raises(kgzoo.KgzooError, match="has a tab or line break"):
        encode_tsv(*encoded([("a\tb", "r", "c")]))
