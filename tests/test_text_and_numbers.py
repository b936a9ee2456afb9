"""Names, descriptions, numbers and dates as evidence."""

import json
import math
import random

import pandas as pd
import pytest
from click.testing import CliRunner

import kgzoo
from kgzoo_cli.main import main
from kgzoo_patterns import sentences

QUICK = {"dim": 8, "epochs": 2, "walks": 64, "path_steps": 10, "subgraph": 16, "device": "cpu"}
KINDS = {
    "animal": "dog cat horse cow sheep goat pig rabbit mouse tiger bear zebra",
    "fruit": "apple pear plum cherry banana mango grape peach melon lemon apricot kiwi",
    "vehicle": "car bus truck tram train bicycle tractor van taxi scooter lorry ferry",
    "tool": "hammer saw drill wrench chisel pliers screwdriver axe spade file rake shovel",
}


def tail_mrr(run, relation):
    return run.evaluate(slots="tail").by_relation.mrr[relation, "tail"]


@pytest.fixture(scope="module")
def things():
    """Only its name says what kind a thing is. The test facts have names that train lacks."""
    rng, names, data = random.Random(0), {}, {"train": [], "test": []}
    for number in range(600):
        kind, split = rng.choice(list(KINDS)), "test" if number < 60 else "train"
        words = KINDS[kind].split()
        names[f"e{number}"] = rng.choice(words[:2] if split == "test" else words[2:])
        data[split].append((f"e{number}", "is_a", f"k{list(KINDS).index(kind)}"))
        data["train"].append((f"e{number}", "in_box", f"box{rng.randrange(30)}"))
    return data, names


@pytest.fixture(scope="module")
def text_run(things, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "text"
    return kgzoo.train(things[0], names=things[1], out=out, **QUICK)


def test_text_answers_what_the_graph_cannot(things, text_run):
    plain = kgzoo.train(things[0], names=things[1], text_encoder="none", **QUICK)
    assert tail_mrr(text_run, "is_a") > 0.85 > 0.7 > tail_mrr(plain, "is_a")


def test_an_entity_with_only_a_name_is_ranked(text_run):
    run = text_run.with_facts(names={"first": "strawberry", "second": "donkey"})
    assert [run.predict(x, "is_a").label[0] for x in ("first", "second")] == ["k1", "k0"]


def test_without_the_extra_a_saved_run_answers_and_a_new_one_trains(things, text_run, monkeypatch):
    monkeypatch.setattr(sentences, "find_spec", lambda _: None)
    sentences.load_encoder.cache_clear()
    assert kgzoo.load(text_run.path).predict("e0", "is_a").equals(text_run.predict("e0", "is_a"))
    assert kgzoo.train(things[0], names=things[1], **QUICK).model.reranking
    with pytest.raises(kgzoo.KgzooError, match=r"kgzoo\[text\]"):
        kgzoo.train(things[0], text_encoder="some/model", **QUICK)


def test_an_encoder_that_cannot_be_loaded_is_reported_before_training(things, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(kgzoo.KgzooError, match="cannot load the text encoder"):
        kgzoo.train(things[0], text_encoder=str(tmp_path), watch=lambda _: 1 / 0, **QUICK)


def test_texts_are_encoded_once(monkeypatch):
    texts = [f"text {number}" for number in range(100)]
    first = sentences.encode(texts, sentences.USUAL_ENCODER, "cpu")
    monkeypatch.setattr(sentences, "load_encoder", None)
    assert sentences.encode(texts, sentences.USUAL_ENCODER, "cpu").equal(first)


def test_a_name_in_a_description_needs_no_encoder(monkeypatch):
    monkeypatch.setattr(sentences, "find_spec", lambda _: None)
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefgh", k=6)) for _ in range(100)]
    makers = [rng.randrange(100) for _ in range(1300)]
    facts = [(f"e{x}", "made_by", f"m{maker}") for x, maker in enumerate(makers)]
    names = {f"m{x}": word for x, word in enumerate(words)}
    names |= {f"e{x}": ("thing", f"built by {words[y]}") for x, y in enumerate(makers)}
    run = kgzoo.train({"train": facts[50:], "test": facts[:50]}, names=names, **QUICK)
    assert tail_mrr(run, "made_by") > 0.9


@pytest.mark.parametrize(
    ("label", "value"),
    [
        ("1998", 1998),
        ("-2.5e3", -2500),
        ('"1.83"^^http://www.w3.org/2001/XMLSchema#decimal', 1.83),
        ("1999-07-01", 1999.5),
        ('"+1952-01-01T00:00:00Z"', 1952),
        *((label, math.nan) for label in ["Q42", "nan", "inf", "1e999", "1_000", '"12"@en', ""]),
    ],
)
def test_a_labels_value(label, value):
    assert kgzoo.as_number(label) == pytest.approx(value, nan_ok=True)


@pytest.mark.parametrize(
    "content",
    [
        "a\tborn\t1990-07-01\na\theight\t1.5\nb\theight\t1200\n",
        "entity,attribute,value\na,born,1990-07-01\na,height,1.5\nb,height,1200\nb,born,NA\n",
        "id;born;height;remark\na;1990-07-01;1,5;tall\nb;;1200;\n",
        'id,born,height\na,1990-07-01,1.5\nb,,"1,200"\n',
        "value,note,attribute,id\n1990/07/01,x,born,a\n1.5,y,height,a\n1 200,z,height,b\n",
        "born;id;height\ndate;;m\n1970-01-01;other;2\n1990-07-01;a;1,5\n;b;1.200,0\n",
    ],
)
def test_files_of_numbers(content, tmp_path):
    (path := tmp_path / "numbers.csv").write_text(content)
    found = kgzoo.load_data([("a", "r", "b")], numbers=path).vocabulary.entities.metadata.numbers
    assert found == {"a": {"born": 1990.5, "height": 1.5}, "b": {"height": 1200}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\theight\t1\nb\theight\ttall\n", "the height of 'b' is 'tall'"),
        ("a\theight\t1,200\nb\theight\t3\n", "decimal comma or one between thousands"),
        ("id\tborn\na\t01/07/1990\n", "the born of 'a' is '01/07/1990'"),
        ("a\t1\nb\t2\n", "a header that names the attribute"),
        ("x\theight\t1\n", "gives no numbers"),
    ],
)
def test_bad_files_of_numbers(content, message, tmp_path):
    (path := tmp_path / "numbers.tsv").write_text(content)
    with pytest.raises(kgzoo.KgzooError, match=message):
        kgzoo.load_data([("a", "r", "b")], numbers=path)


def test_numbers_tell_which_entities_belong_together(tmp_path):
    rng = random.Random(0)
    classes = [rng.randrange(40) for _ in range(1300)]
    facts = [(f"p{x}", "in_class", f"c{own}") for x, own in enumerate(classes)]
    numbers = [(f"p{x}", "born", 1950 + own + rng.random()) for x, own in enumerate(classes)]
    numbers += [(f"c{x}", "founded", 1956 + x) for x in range(40)]
    data = {"train": facts[80:], "test": facts[:80]}
    run = kgzoo.train(data, numbers=pd.DataFrame(numbers), out=tmp_path / "run", **QUICK)
    found = tail_mrr(kgzoo.load(run.path), "in_class")
    assert found > 0.5 > 0.2 > tail_mrr(kgzoo.train(data, **QUICK), "in_class")


def test_a_year_that_is_an_entity_is_near_the_next():
    rng = random.Random(0)
    years = [rng.randrange(1700, 2000) for _ in range(700)]
    born = [(f"p{x}", "born", str(year)) for x, year in enumerate(years)]
    wed = [(f"p{x}", "wed", str(year + rng.randrange(20, 26))) for x, year in enumerate(years)]
    run = kgzoo.train({"train": born + wed[60:], "test": wed[:60]}, **QUICK)
    errors = [abs(int(run.predict(*x[:2]).label[0]) - int(x[2])) for x in wed[:60]]
    assert sorted(errors)[30] < 8


def test_values_are_estimated_from_the_graph_and_never_from_themselves(tmp_path):
    rng = random.Random(0)
    facts = [(f"p{x}", "in_class", f"c{x % 20}") for x in range(200)]
    numbers = {f"c{x}": {"founded": 1950 + 3 * x} for x in range(20)}
    numbers |= {f"p{x}": {"born": 1944 + 3 * (x % 20), "luck": rng.random()} for x in range(190)}
    run = kgzoo.train(facts, numbers=numbers, valid_size=0, out=tmp_path / "run", **QUICK)
    errors = run.estimate().set_index("attribute")
    assert list(errors.index) == ["born", "luck"]
    assert errors.error["born"] < 2 < 13 < errors.error_of_mean["born"]
    assert errors.error["luck"] > 0.95 * errors.error_of_mean["luck"]
    printed = CliRunner().invoke(main, ["estimate", str(run.path), "born", "--json"]).stdout
    (row,) = [row for row in json.loads(printed) if row["label"] == "p195"]
    assert row["value"] is None and row["estimate"] == pytest.approx(1989, abs=3)
    with pytest.raises(kgzoo.KgzooError, match="'founded' has 20 values"):
        run.estimate("founded")


def test_the_order_of_ids_tells_nothing():
    """WordNet's ids, for one, are near each other for related senses."""
    rng = random.Random(0)
    facts = [(x, "next", x + 1) for x in range(1, 2600, 2)]
    rng.shuffle(facts)

    def ranks(prefix):
        named = [(f"{prefix}{head}", r, f"{prefix}{tail}") for head, r, tail in facts]
        run = kgzoo.train({"train": named[50:], "test": named[:50]}, **QUICK)
        return run.evaluate(slots="tail").ranks["rank"]

    assert ranks("").equals(ranks("n"))
