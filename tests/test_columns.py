"""Each column of a table gets one meaning."""

import json
import random

import pandas as pd
import pytest

import kgzoo
from support import as_text, decoded, plain_graph

GRAPH = plain_graph()
FACTS = list(map(list, GRAPH))
ENTITIES = sorted({label for head, _, tail in GRAPH for label in (head, tail)})
RANDOM = random.Random(1)
YEARS = [str(RANDOM.randrange(1990, 2005)) for _ in GRAPH]
WEIGHTS = [RANDOM.randrange(1, 99) / 100 for _ in GRAPH]


def name(label):
    return f"Thing {label[1:]}"


def kind(label):
    return ("drug", "gene", "disease")[int(label[1:]) % 3]


def table(header, row):
    """`row` is given a fact's number, head, relation and tail."""
    rows = (row(number, *fact) for number, fact in enumerate(GRAPH))
    return as_text([header.split(","), *rows] if header else rows)


@pytest.fixture
def load(tmp_path):
    def load(content, file="edges.csv", **options):
        (tmp_path / file).write_text(content)
        return kgzoo.load_data(tmp_path / file, **options)

    return load


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("id,head,relation,tail", lambda n, h, r, t: (n, h, r, t)),
        ("uuid,head,relation,tail", lambda n, h, r, t: (f"{n * 7919:x}", h, r, t)),
        ("head,relation,tail,dataset", lambda n, h, r, t: (h, r, t, "v2")),
        ("head,relation,tail,group", lambda n, h, r, t: (h, r, t, kind(t))),
        ("head,relation,tail,family", lambda n, h, r, t: (h, r, t, r[0] < "d")),
        ("head,relation,tail,sentence", lambda n, h, r, t: (h, r, t, f"{h} {r} {t}" * (n % 3 > 0))),
        (
            "Source,Target,Type,Id,Label,timeset,Weight",
            lambda n, h, r, t: (h, t, "Directed", n, r, "", 1),
        ),
        (":START_ID(Thing),:END_ID(Thing),:TYPE", lambda n, h, r, t: (h, t, r)),
        ("gene_a,gene_b,interaction", lambda n, h, r, t: (h, t, r)),
        ("node1_id,node2_id,edge_type", lambda n, h, r, t: (h, t, r)),
        ("drug,relationship,disease", lambda n, h, r, t: (h, r, t)),
        ("label,src,dst,rel", lambda n, h, r, t: (1, h, t, r)),
        ("edge_id,source,target,type", lambda n, h, r, t: (n, h, t, r)),
        ("", lambda n, h, r, t: (n, h, r, t)),
        ("", lambda n, h, r, t: (f"edge{n}", r, h, t)),
        ("", lambda n, h, r, t: (h, r, t, "wiki")),
    ],
)
def test_ids_constants_and_node_attributes_are_not_qualifiers(read, header, row):
    assert read(table(header, row), "edges.csv") == FACTS


@pytest.mark.parametrize("seed", range(5))
def test_a_column_that_varies_within_every_label_is_a_role(read, seed):
    rng = random.Random(seed)
    values, share = rng.choice([2, 5, 40, 200]), rng.choice([0.1, 0.5, 1])
    cells = sorted(f"v{rng.randrange(values)}" * (rng.random() < share) for _ in GRAPH)
    found = read(table("head,relation,tail,via", lambda n, *fact: (*fact, cells[n])))
    assert found == [
        fact + ["via", cell] * bool(cell) for fact, cell in zip(FACTS, cells, strict=True)
    ]


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("x_id,x_name,x_type,relation,y_id,y_name,y_type", None),
        (
            "subject,subject_label,subject_category,predicate,object,object_label,object_category",
            None,
        ),
        ("source_id,source_name,source_label,type,target_id,target_name,target_label", None),
        ("node1,node1;label,node1;type,label,node2,node2;label,node2;type", None),
        ("a,first name,first kind,verb,b,second name,second kind", "a,verb,b"),
        ("a,b,c,d,e,f,g", "a,d,e,head_name=b,head_type=c,tail_name=f,tail_type=7"),
        ("", "head,head_name,head_type,relation,tail,tail_name,tail_type"),
    ],
)
def test_names_and_types_come_from_columns(load, header, columns):
    content = table(header, lambda n, h, r, t: (h, name(h), kind(h), r, t, name(t), kind(t)))
    data = load(content, columns=columns)
    known = data.vocabulary.entities.metadata
    assert decoded(data) == FACTS
    assert known.names == {label: name(label) for label in ENTITIES}
    assert known.types == {label: [kind(label)] for label in ENTITIES}


def test_ids_that_each_type_numbers_for_itself_stay_apart(load):
    def end(label):
        return kind(label), int(label[1:]) // 3

    data = load(
        table("head_type,head,relation,tail_type,tail", lambda n, h, r, t: (*end(h), r, *end(t)))
    )
    assert decoded(data) == [
        ["{}:{}".format(*end(h)), r, "{}:{}".format(*end(t))] for h, r, t in GRAPH
    ]


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("head,relation,tail,weight", str),
        ("head,relation,tail,Confidence Score", "{:.0%}".format),
        ("head,relation,tail,weight:float", "{:e}".format),
        ("", str),
    ],
)
@pytest.mark.parametrize("is_german", [False, True])
def test_weights(load, header, cell, is_german):
    content = table(header, lambda n, *fact: (*fact, cell(WEIGHTS[n])))
    data = load(content.replace(",", ";").replace(".", ",") if is_german else content)
    assert decoded(data) == FACTS
    assert data.splits["train"].weights.tolist() == pytest.approx(WEIGHTS)


def test_a_missing_weight_is_the_mean_and_repeated_facts_share_theirs(load):
    facts = load("head,relation,tail,weight\na,r,b,1\nb,r,c,\na,r,b,2\nc,r,a,6\n").splits["train"]
    assert facts.distinct().weights.tolist() == [1.5, 3, 6]


@pytest.mark.parametrize(
    ("column", "true", "false"),
    [
        ("label", 1, 0),
        ("is_true", "TRUE", "False"),
        ("score", 1, 0),
        ("negated", "", "true"),
        ("", 1, -1),
    ],
)
def test_false_rows_are_kept_apart(load, column, true, false):
    header = column and f"head,relation,tail,{column}"
    data = load(table(header, lambda n, *fact: (*fact, false if n % 4 else true)))
    assert decoded(data) == FACTS[::4]
    assert list(data.vocabulary.decode(data.false_facts["train"])) == [
        fact for n, fact in enumerate(FACTS) if n % 4
    ]


def test_a_fact_that_is_both_true_and_false_is_neither(load, caplog):
    data = load("head,relation,tail,label\na,r,b,1\na,r,b,0\nb,r,c,1\nb,r,d,0\n")
    assert decoded(data) == [["b", "r", "c"]]
    assert data.stats()["false_facts"] == {"train": 1}
    assert "both true and false" in caplog.text


@pytest.mark.parametrize("marker", ["", "NA", "NULL", "\\N", "NaN", "None"])
@pytest.mark.parametrize(
    "values", [YEARS, [f"{year}.0" for year in YEARS], [f"in {x}" for x in YEARS]]
)
def test_gaps_as_exports_write_them(read, marker, values):
    content = table("head,relation,tail,when", lambda n, *x: (*x, values[n] if n % 3 else marker))
    assert read(content) == [
        fact + ["when", values[n].removesuffix(".0")] * bool(n % 3) for n, fact in enumerate(FACTS)
    ]


def test_na_among_country_codes_and_leading_zeros_are_labels(read):
    cells = [RANDOM.choice(["NA", "DE", "FR"]) for _ in GRAPH]
    content = table("head,relation,tail,in,agent", lambda n, *x: (*x, cells[n], f"{n % 9:03}"))
    assert read(content) == [
        [*x, "in", cells[n], "agent", f"{n % 9:03}"] for n, x in enumerate(FACTS)
    ]


def test_times_without_a_header(read):
    assert read(table("", lambda n, *x: (*x, YEARS[n]))) == [
        [*fact, "time", year] for fact, year in zip(FACTS, YEARS, strict=True)
    ]
    assert read("a,r,b,1990-01-02,1991-##-##\nb,r,c,1992-01-02,####-##-##\n") == [
        ["a", "r", "b", "start", "1990-01-02", "end", "1991-##-##"],
        ["b", "r", "c", "start", "1992-01-02"],
    ]


@pytest.mark.parametrize("header", ["", "source,target", "# FromNodeId,ToNodeId"])
def test_an_edge_list_without_relations_has_one(read, header):
    content = table(header, lambda n, h, r, t: (h, t)).replace(",", "\t")
    assert read(content) == [[head, "linked_to", tail] for head, _, tail in GRAPH]


@pytest.mark.parametrize(
    ("header", "row", "option", "width"),
    [
        ("", lambda n, h, r, t: (h, t, r), "head,tail,relation", 3),
        ("", lambda n, h, r, t: (h, r, t, n % 7), "head,relation,tail,weight", 3),
        ("", lambda n, h, r, t: (h, r, t, n % 7 * 24, 0), "head,relation,tail,time,ignore", 5),
        (
            "",
            lambda n, h, r, t: (h, r, t, kind(h), kind(t)),
            "head,relation,tail,head_type,tail_type",
            3,
        ),
        (
            "",
            lambda n, h, r, t: (h, kind(h), r, t, kind(t)),
            "head,head_type,relation,tail,tail_type",
            3,
        ),
        ("source,target,effect", lambda n, h, r, t: (h, t, r), "relation=effect", 3),
        ("head,relation,tail,cosine", lambda n, *fact: (*fact, WEIGHTS[n]), "weight=cosine", 3),
        ("head,relation,tail,weight", lambda n, *fact: (*fact, -WEIGHTS[n]), "ignore=weight", 3),
    ],
)
def test_a_refusal_names_the_option_that_reads_the_file(read, header, row, option, width):
    with pytest.raises(kgzoo.KgzooError, match=f"--columns {option}"):
        read(table(header, row))
    found = read(table(header, row), columns=option)
    assert [fact[:3] for fact in found] == FACTS
    assert set(map(len, found)) == {width}


def test_a_table_with_a_row_for_each_entity(load):
    content = (
        'id,title,genre,cast\nf1,Up,"Drama, Comedy",Al|Bo\nf2,It,Drama,\nf3,Us,Comedy,"Day, Cy"\n'
    )
    with pytest.raises(kgzoo.KgzooError, match="--columns entity=id"):
        load(content)
    data = load(content, columns="entity=id")
    assert list(map(" ".join, decoded(data))) == [
        *("f1 genre Drama", "f1 genre Comedy", "f1 cast Al", "f1 cast Bo"),
        *("f2 genre Drama", "f3 genre Comedy", "f3 cast Day, Cy"),
    ]
    assert data.vocabulary.entities.metadata.names == {"f1": "Up", "f2": "It", "f3": "Us"}


def test_kgtk_qualifiers_are_edges_from_an_edge(read):
    content = "id\tnode1\tlabel\tnode2\nq\te1\tsince\t1990\ne1\ta\tknows\tb\ne2\tb\tknows\tc\n"
    assert read(content) == [["a", "knows", "b", "since", "1990"], ["b", "knows", "c"]]


def test_apoc_has_rows_of_nodes(load):
    data = load(
        '"_id","_labels","name","_start","_end","_type","since"\n'
        '"0",":Person:Poet","Ada",,,,\n"1",":Person","Bo",,,,\n,,,"0","1","KNOWS","1990"\n'
    )
    assert decoded(data) == [["0", "KNOWS", "1", "since", "1990"]]
    assert data.vocabulary.entities.metadata.names == {"0": "Ada", "1": "Bo"}
    assert data.vocabulary.entities.metadata.types == {"0": ["Person", "Poet"], "1": ["Person"]}


def test_conceptnet_has_an_id_first_and_its_weight_in_json(load):
    rows = [(f"/a/[/r/{r}/,/c/{h}/,/c/{t}/]", f"/r/{r}", f"/c/{h}", f"/c/{t}") for h, r, t in GRAPH]
    about = [json.dumps({"dataset": "/d/x", "weight": weight}) for weight in WEIGHTS]
    data = load(as_text([(*row, own) for row, own in zip(rows, about, strict=True)], "\t"))
    assert decoded(data) == [[h, r, t] for _, r, h, t in rows]
    assert data.splits["train"].weights.tolist() == pytest.approx(WEIGHTS)


def test_json_records_and_frames_have_the_same_meanings(load):
    records = [
        {"id": n, "head": h, "head_name": name(h), "relation": r, "tail": t, "weight": WEIGHTS[n]}
        | {"year": YEARS[n]}
        for n, (h, r, t) in enumerate(GRAPH)
    ]
    data = load(json.dumps(records), "edges.json")
    assert decoded(data) == [[*fact, "year", year] for fact, year in zip(FACTS, YEARS, strict=True)]
    assert data.fingerprint == kgzoo.load_data(pd.DataFrame(records)).fingerprint
    assert data.stats()["weighted"] and data.stats()["named_entities"]


def test_a_small_file_is_read_as_the_large_one_was(tmp_path, caplog):
    content = table("who,verb,whom,group,year", lambda n, h, r, t: (h, r, t, kind(h), YEARS[n]))
    (tmp_path / "all.csv").write_text(content)
    (tmp_path / "few.csv").write_text("".join(content.splitlines(True)[:3]))
    with caplog.at_level("INFO", "kgzoo"):
        kgzoo.train(tmp_path / "all.csv", columns="who,verb,whom", epochs=0, out=tmp_path / "run")
        scored = kgzoo.load(tmp_path / "run").score(tmp_path / "few.csv")
    assert scored.qualifiers.tolist() == [[("year", year)] for year in YEARS[:2]]
    assert caplog.text.count("'group' describes the head") == 1


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        (
            "head,relation,tail,weight\na,r,b,1\na,r,c,2\nb,r,c,high\n",
            None,
            "line 4: .*'high' is no number",
        ),
        ('head,relation,tail,weight\na,r,b,"1,234"\n', None, "for decimals or for thousands"),
        ("a,r,b,maybe\n", "truth=4", "line 1: .* neither true nor false"),
        ("head,relation,tail,label\na,r,b,0\n", None, "no true facts"),
        ("a,r,b\n", "wieght=3", "did you mean 'weight'"),
        ("a,r,b\n", "weight=9", "too few"),
        ("a,r,b\n", "head,tail,head", "twice"),
        ("a,r,b\n", "a,b", "takes three names"),
    ],
)
def test_bad_columns_name_the_cause(read, content, columns, message):
    with pytest.raises(kgzoo.KgzooError, match=message):
        read(content, columns=columns)
