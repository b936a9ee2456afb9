"""What is particular to DataFrames, workbooks, Parquet, JSON and RDF, and to dropping."""

import datetime
import json
import os
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import kgzoo
from support import canonical, decoded

needs_data = pytest.mark.skipif("KGZOO_DATA" not in os.environ, reason="needs KGZOO_DATA")
HEADER = ["head", "relation", "tail"]
PREFIX = "@prefix : <x:> .\n"


def test_a_dataframes_other_columns_are_roles():
    table = pd.DataFrame(
        {"Year": [1990, None], "tail": ["b", "NA"], "head": [7, 8], "relation": "met"}
    )
    assert decoded(table) == [["7", "met", "b", "Year", "1990"], ["8", "met", "NA"]]
    with pytest.raises(kgzoo.KgzooError, match="the DataFrame, row 1: no tail"):
        decoded(table.assign(tail=["b", None]))
    with pytest.raises(kgzoo.KgzooError, match="needs the columns head, relation and tail"):
        decoded(table.drop(columns="head"))
    assert decoded(table.set_index("head")) == decoded(table)
    with pytest.raises(kgzoo.KgzooError, match="'Year' holds lists"):
        decoded(table.assign(Year=[[1], [2]]))


def test_parquet_keeps_large_numbers_beside_gaps(tmp_path):
    columns = {"s": ["a", "b"], "p": pa.array(["r", "r"]).dictionary_encode(), "o": [1.0, 2.0]}
    extra = {"id": [2**62 + 1, None], "on": [None, datetime.date(2020, 1, 2)]}
    pq.write_table(pa.table(columns | extra), path := tmp_path / "facts.parquet")
    assert decoded(path) == [
        ["a", "r", "1", "id", str(2**62 + 1)],
        ["b", "r", "2", "on", "2020-01-02"],
    ]
    pq.write_table(pa.table(columns | {"tags": [["x"], []]}), path)
    with pytest.raises(kgzoo.KgzooError, match="'tags' holds lists"):
        decoded(path)


def workbook(folder, merge=None, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(folder / "facts.xlsx")
    return folder / "facts.xlsx"


def test_a_workbook_as_people_lay_it_out(tmp_path):
    rows = [
        [None, "Our facts"],
        [],
        [None, *HEADER, "Since"],
        [None, "Ada", "owns", 7, datetime.datetime(1990, 5, 1)],
        [None, None, "owns", "007", 1.5],
    ]
    path = workbook(tmp_path, merge="B4:B5", notes=[["Read me"]], data=rows)
    assert decoded(path) == [
        ["Ada", "owns", "7", "since", "1990-05-01"],
        ["Ada", "owns", "007", "since", "1.5"],
    ]
    with pytest.raises(kgzoo.KgzooError, match=r"facts.xlsx, data, row 5: no head"):
        decoded(workbook(tmp_path, data=rows))


def test_two_sheets_of_facts_need_a_choice(tmp_path):
    path = workbook(tmp_path, Old=[HEADER, list("arb")], New=[["knows", "c", "d", "e"]])
    assert decoded(path) == [list("arb")]
    assert decoded(path, sheet="new", format="tuples") == [["c", "knows", "d", "3", "e"]]
    path = workbook(tmp_path, Old=[HEADER, list("arb")], New=[HEADER, list("crd")])
    with pytest.raises(kgzoo.KgzooError, match="sheets 'Old', 'New'; choose one with --sheet"):
        decoded(path)


@pytest.mark.parametrize(
    ("line", "fact"),
    [
        ('{"r20": "a", "r21": "b", "r22": "c", "N": 3}', ["a", "r2", "b", "r22", "c"]),
        ('{"r_h": 7, "r_t": 1.50, "k": [true, null], "z": NaN}', ["7", "r", "1.50", "k", "true"]),
        ('{"Subject": "a", "predicate": "r", "object": "b", "k": "v"}', list("arbkv")),
    ],
)
def test_forms_of_json_records(read, line, fact):
    assert read(f"\ufeff{line}\r\n\r\n{line}", "facts.jsonl") == [fact, fact]


def test_json_records_that_span_blocks(read):
    records = [{"r_h": f"n{i}", "r_t": "x" * 3000, "k": ["v"]} for i in range(3000)]
    for text in json.dumps(records), json.dumps(records, indent=1):
        assert [fact[0] for fact in read(text, "facts.json")] == [f"n{i}" for i in range(3000)]


def snak(key, kind=None, value=None):
    datavalue = {"datavalue": {"type": kind, "value": value}} if kind else {}
    return {"snaktype": "value" if kind else "somevalue", "property": key, **datavalue}


def test_a_wikidata_entity(read):
    item = snak("P69", "wikibase-entityid", {"entity-type": "item", "numeric-id": 5})
    time = snak("P580", "time", {"time": "+1971-00-00T00:00:00Z", "precision": 9})
    metres = snak("P2048", "quantity", {"amount": "+1.96", "unit": "http://example.org/Q11573"})
    claims = [
        {"mainsnak": item, "qualifiers": {"P580": [time], "P582": [snak("P582")]}},
        {"mainsnak": item, "rank": "deprecated"},
        {"mainsnak": snak("P40")},
        {"mainsnak": metres, "qualifiers": []},
        {"mainsnak": snak("P1", "string", "Q5")},
    ]
    entities = {"Q1": {"id": "Q1", "claims": {"P": claims}}, "Q2": {"id": "Q2", "claims": []}}
    text = json.dumps({"entities": entities}, indent=2)
    assert read(text, "Q1.json") == [
        ["Q1", "P69", "Q5", "P580", '"+1971-00-00T00:00:00Z/9"'],
        ["Q1", "P2048", '"+1.96 Q11573"'],
        ["Q1", "P1", '"Q5"'],
    ]
    assert read(text, "Q1.json", drop_literals=True) == [["Q1", "P69", "Q5"]]


@pytest.mark.parametrize(
    ("turtle", "facts"),
    [
        (":a :r :b {| :k :v |} {| :k :w |} .", ["a r b k v", "a r b k w"]),
        ("<< :a :r :b >> :k :v .", ["a r b k v"]),
        (":a :r :b ~ :id . :id :k :v . :c :cites :id .", ["a r b k v", "c cites id"]),
        (":a :r [ :k :v ] , _:own .", ["_:facts#1 k v", "a r _:facts#1", "a r _:own"]),
        ("<rel> :r <#part> . <rel> :r <#part> .", ["rel r facts.ttl#part"]),
        (":c :says <<( :a :r :b )>> .", ["c says <<( a r b )>>"]),
    ],
)
def test_rdf_becomes_facts(read, turtle, facts):
    found = read(PREFIX + turtle, "facts.ttl")
    assert sorted(" ".join(fact).replace("x:", "") for fact in found) == facts


def test_nesting_is_counted_outside_strings_and_comments_only(read):
    noise = '# {0}\n:a :r "{0}", """\n{0}""" .\n'
    assert len(read(PREFIX + noise.format("<<(" * 70), "facts.ttl")) == 2
    deep = ":a :r " + ('<<( :a :r # )>> "\n' * 100_000) + ":b" + " )>>" * 100_000 + " ."
    with pytest.raises(kgzoo.KgzooError, match=r"line 66: .*deeper than the limit of 64"):
        read(PREFIX + deep, "facts.ttl")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '{"r_h": "a", "r_t": "b"}\n{"r_h": "a",\n\n oops', "line 4: not JSON"),
        ("a.json", '[{"r_h": "a", "r_t": "b"},', "line 1: not JSON"),
        ("a.json", '\n{"name": "Ada"}', r"line 2: expected the keys .*found \['name'\]"),
        ("a.json", '["a", "r", "b"]', "expected an object"),
        ("a.json", '{"r_h": "a", "r_t": null}', "'r_t' has no value"),
        ("a.json", '{"r_h": "a", "r_t": "b", "k": [[1]]}', "'k' is nested"),
        ("a.json", '{"r_h": "a", "r_t": "\\ud800"}', "half of a surrogate pair"),
        ("a.json", '{"id": "Q1", "claims": {"P1": [{}]}}', "not a Wikidata entity.*mainsnak"),
        pytest.param("a.json", '{"k":' * 100_000, "nested too deeply", id="deep"),
        pytest.param(
            "a.json",
            json.dumps({"r_h": 1, "r_t": 2, "k": [*range(257)]}),
            "limit is 256",
            id="wide",
        ),
        ("a.ttl", PREFIX + ":a :r :b .\n:a :r .", "a.ttl, line 3: "),
        pytest.param(
            "a.ttl",
            PREFIX + f":a :r :b {{| :k {str([*range(257)])[1:-1]} |}} .",
            "of 256",
            id="rdf",
        ),
        ("a.nt", "a\tr\tb\n", "a.nt, line 1: "),
        ("a.xlsx", "a,r,b\n", "not a readable workbook"),
        ("a.parquet", "a,r,b\n", "not a readable Parquet file"),
        ("a.xls", "a,r,b\n", "not a readable workbook"),
    ],
)
def test_bad_files_name_the_cause(read, name, content, message):
    with pytest.raises(kgzoo.KgzooError, match=message):
        read(content, name)


def test_a_named_format_overrules_the_extension(read):
    assert read("a,r,b\n", "facts.json", format="statements") == [list("arb")]
    assert read("<x:a> <x:r> <x:b> .", "facts.txt", format="turtle") == [["x:a", "x:r", "x:b"]]


def test_dropping(read):
    content = 'a,r,b,on,2020-01-02,at,c,n,-1.5e3\na,r,12\n7,r,R2D2\nb,r,"""x""@en",at,c\n'
    assert read(content, drop_literals=True) == [["a", "r", "b", "at", "c"], ["7", "r", "R2D2"]]
    assert read(content, drop_qualifiers="ON, n")[0] == ["a", "r", "b", "at", "c"]
    assert {len(fact) for fact in read(content, drop_qualifiers="all")} == {3}
    first, second = read("a,r,b,x,c,y,d\na,r,b,y,d,z,c\n", drop_roles=True)
    assert first == second == ["a", "r", "b", "any", "c", "any", "d"]


def test_a_run_drops_from_later_files_and_questions_what_it_dropped_in_training(tmp_path):
    (tmp_path / "a.txt").write_text("r,a,b,c,1990\nr,b,c\n")
    (tmp_path / "b.ttl").write_text("<a> <r> <b> {| <k> <c> ; <on> 2020 |} .")
    options = {"format": "tuples", "drop_roles": True, "drop_literals": True}
    run = kgzoo.train(tmp_path / "a.txt", epochs=1, **options)
    score = run.score(tmp_path / "a.txt").score[0]
    assert run.score(tmp_path / "b.ttl", format="turtle").score[0] == score
    with pytest.raises(kgzoo.KgzooError, match="is a literal"):  # later rows would move up
        run.score(pd.DataFrame([["a", "r", "12"], ["a", "r", "b"]], columns=HEADER))
    answers = run.predict("a", "r", "?", {"k": "c", "on": 2020}, include_known=True)
    assert answers.set_index("label").score["b"] == pytest.approx(score, abs=1e-5)


def wikidata_labels(read, kind, values):
    claims = [{"mainsnak": snak("P1", kind, value)} for value in values]
    return [x[2] for x in read(json.dumps({"id": "Q1", "claims": {"P1": claims}}), "a.json")]


@pytest.mark.parametrize(
    ("precision", "spellings", "label"),
    [
        (9, ["+1952-00-00", "+1952-01-01", "+1952-03-11", "+00000001952-01-01"], "+1952-00-00"),
        (10, ["+1952-03-00", "+1952-03-01"], "+1952-03-00"),
        (8, ["+1950-00-00", "+1957-01-01"], "+1950-00-00"),
        (7, ["+1801-00-00", "+1850-01-01", "+1900-00-00"], "+1900-00-00"),
        (9, ["-0044-03-15", "-44-00-00"], "-0044-00-00"),
    ],
)
def test_a_wikidata_period_has_one_label(read, precision, spellings, label):
    values = [{"time": f"{each}T00:00:00Z", "precision": precision} for each in spellings]
    assert set(wikidata_labels(read, "time", values)) == {f'"{label}T00:00:00Z/{precision}"'}


def test_wikidata_calendars_and_globes_tell_values_apart(read):
    days = [
        {"time": "+1616-04-23T00:00:00Z", "precision": precision, "calendarmodel": f"x/{calendar}"}
        for precision in (11, 9)
        for calendar in ("Q1985727", "Q1985786")
    ]
    assert wikidata_labels(read, "time", days) == [
        '"+1616-04-23T00:00:00Z/11"',
        '"+1616-04-23T00:00:00Z/11 Q1985786"',
        *['"+1616-00-00T00:00:00Z/9"'] * 2,
    ]
    places = [
        {"latitude": latitude, "longitude": 20, "globe": f"x/{globe}"}
        for latitude, globe in [(10, "Q2"), (10.0, "Q2"), (10, "Q405")]
    ]
    labels = wikidata_labels(read, "globecoordinate", places)
    assert labels == ['"10,20"', '"10,20"', '"10,20 Q405"']


def test_a_lexemes_forms_and_senses_have_statements(read):
    def claims(item):
        return {"claims": {"P5": [{"mainsnak": snak("P5", "wikibase-entityid", {"id": item})}]}}

    lexeme = {"id": "L7", "lemmas": {}, "forms": [{"id": "L7-F1", **claims("Q2")}]}
    lexeme["senses"] = [{"id": "L7-S1", **claims("Q3")}]
    parts = [["L7-F1", "P5", "Q2"], ["L7-S1", "P5", "Q3"]]
    assert read(json.dumps(lexeme), "a.json") == parts
    assert read(json.dumps(lexeme | claims("Q1")), "a.json") == [["L7", "P5", "Q1"], *parts]


@pytest.mark.parametrize(
    ("names", "shared"),
    [(("a.ttl", "b.ttl"), {"http://x/o", "near"}), (("a/g.ttl", "b/g.ttl"), {"http://x/o"})],
)
def test_what_is_local_to_an_rdf_file_is_not_shared_with_another_graph(tmp_path, names, shared):
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("<#me> <http://x/p> <>, <near>, _:b, [], <http://x/o> .")
    data = kgzoo.load_data({f"domain{n}": tmp_path / name for n, name in enumerate(names, 1)})
    labels = data.vocabulary.entities.names
    assert {labels[index] for index in data.domains.only(3).tolist()} == shared
    assert {f"{name}#me" for name in names} < set(labels)


def test_splits_share_the_relative_iris_that_resolve_alike(tmp_path):
    for name in "train", "test":
        (tmp_path / f"{name}.ttl").write_text("<#me> <knows> <ada>, _:b .")
    labels = set(kgzoo.load_data(tmp_path).vocabulary.entities)
    assert labels == {"train.ttl#me", "test.ttl#me", "ada", "_:b"}


@needs_data
def test_every_w3c_file_reads_as_its_expected_triples():
    root = Path(os.environ["KGZOO_DATA"], "w3c")
    compared = 0
    for test in pd.read_csv(root / "index.tsv", sep="\t").itertuples():
        found = []
        for name in [test.action, *[test.result] * isinstance(test.result, str)]:
            try:
                found.append(decoded(root / test.dir / name))
            except kgzoo.KgzooError as error:
                assert "holds no facts" in str(error)
                found.append([])
        assert len({len(facts) for facts in found}) == 1, test.action
        labels = [label for fact in found[0] for label in fact]
        # Blank nodes have other names in the expected file, and relative IRIs a base.
        # A raw CR in a long string is read as a line end, as it is in every text file.
        if test.action == "literal_with_CARRIAGE_RETURN.ttl":
            assert found[0][0][2] == '"\\n"'
        elif len(found) == 2 and all(
            "_:" not in x and x.startswith(("http:", '"')) for x in labels
        ):
            assert set(map(canonical, found[0])) == set(map(canonical, found[1])), test.action
            compared += 1
    assert compared > 90


@needs_data
def test_wikipeople_without_literals_is_the_published_one():
    root = Path(os.environ["KGZOO_DATA"])
    dropped = decoded(root / "wikipeople-literals" / "n-ary_test.json.gz", drop_literals=True)
    published = decoded(root / "wikipeople" / "test.txt")
    assert sorted(map(canonical, dropped)) == sorted(map(canonical, published))
    splits = kgzoo.load_data(root / "wikipeople", drop_roles=True).splits
    assert [len(each.distinct()) for each in splits.values()] == [287_894, 37_574, 37_567]
