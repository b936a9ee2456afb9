"""Any facts survive each format. Other libraries, or the format's own rules, do the writing."""

import csv
import gzip
import json
import unicodedata

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import canonical, decoded

TRICKY = ["007", "7", "NA", "null", "nan", "1e3", "=1+1", "a,b;c", '"', '"q"', "a'b", "#", "<<("]
labels = st.sampled_from(TRICKY) | st.text(
    st.characters(exclude_categories=["Cc", "Cs", "Cf", "Cn"]), min_size=1, max_size=6
).filter(lambda label: label == label.strip() and unicodedata.is_normalized("NFC", label))
ROLES = ["year", "place", "P580"]
# A plain first fact tells the delimiter, and is no header.
FIRST = ["first", "plain", "fact"]


def graphs(roles, most=3, unique=False):
    pairs = st.lists(
        st.tuples(roles, labels), max_size=most, unique_by=lambda pair: pair[0] if unique else pair
    )
    fact = st.builds(
        lambda main, pairs: [*main, *sum(pairs, ())], st.tuples(labels, labels, labels), pairs
    )
    return st.lists(fact, max_size=6).map(lambda facts: [FIRST, *facts])


any_roles, column_roles = graphs(labels), graphs(st.sampled_from(ROLES), unique=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("formats")


def assert_reads_as(source, facts, **options):
    assert list(map(canonical, decoded(source, **options))) == list(map(canonical, facts))


def as_table(facts):
    rows = [
        dict(zip(["head", "relation", "tail", *fact[3::2]], fact[:3] + fact[4::2], strict=True))
        for fact in facts
    ]
    return pd.DataFrame(rows, columns=["tail", *ROLES, "head", "relation"])


@given(any_roles, st.sampled_from(",;"), st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
def test_statements(folder, facts, delimiter, quoting):
    with gzip.open(folder / "facts.csv.gz", "wt", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(facts)
    assert_reads_as(folder / "facts.csv.gz", facts, format="statements")


@given(st.lists(st.lists(labels, min_size=3, max_size=7), max_size=6))
def test_tuples(folder, rows):
    rows = [FIRST, ["an", "even", "long", "row"], *rows]
    with (folder / "tuples.csv").open("w", encoding="utf-16", newline="") as file:
        csv.writer(file).writerows(rows)
    facts = [
        [head, relation, tail, *(x for n, value in enumerate(rest, 3) for x in (str(n), value))]
        for relation, head, tail, *rest in rows
    ]
    assert_reads_as(folder / "tuples.csv", facts, format="tuples")


@given(column_roles)
def test_named_columns_in_csv_parquet_and_dataframes(folder, facts):
    table = as_table(facts)
    table.to_csv(folder / "named.csv")
    table.to_parquet(folder / "named.parquet")
    for source in table, folder / "named.csv", folder / "named.parquet":
        assert_reads_as(source, facts)


@given(column_roles)
def test_xlsx(folder, facts):
    book, table = openpyxl.Workbook(), as_table(facts)
    for row in [list(table.columns), *table.astype(object).fillna("").to_numpy().tolist()]:
        book.active.append(row)
    for cell in (cell for row in book.active for cell in row):
        cell.data_type = "s"
    book.save(folder / "facts.xlsx")
    assert_reads_as(folder / "facts.xlsx", facts)


@given(graphs(st.sampled_from(ROLES)), st.sampled_from(["lines", "array"]))
def test_role_value_json(folder, facts, form):
    records = []
    for head, relation, tail, *pairs in facts:
        record = {f"{relation}_t": tail, "N": 2 + len(pairs) // 2, f"{relation}_h": head}
        for role, value in zip(pairs[::2], pairs[1::2], strict=True):
            record.setdefault(role, []).append(value)
        records.append(record)
    text = "\n".join(map(json.dumps, records)) if form == "lines" else json.dumps(records, indent=1)
    (folder / "facts.json").write_text(text)
    assert_reads_as(folder / "facts.json", facts)


@given(any_roles)
def test_wikidata(folder, facts):
    def snak(key, text):
        value = {"type": "wikibase-entityid", "value": {"id": text}}
        return {"snaktype": "value", "property": key, "datavalue": value}

    entities = []
    for head, relation, tail, *pairs in facts:
        claim = {"mainsnak": snak(relation, tail), "rank": "normal", "qualifiers": {}}
        for role, value in zip(pairs[::2], pairs[1::2], strict=True):
            claim["qualifiers"].setdefault(role, []).append(snak(role, value))
        entities.append(json.dumps({"id": head, "claims": {relation: [claim]}}))
    (folder / "dump.json").write_text("[\n" + ",\n".join(entities) + "\n]\n")
    assert_reads_as(folder / "dump.json", facts)


@given(any_roles.filter(lambda facts: len({tuple(f[:3]) for f in facts}) == len(facts)))
def test_turtle_and_ntriples(folder, facts):
    def iri(label):
        return f"http://example.org/a.b#{label.encode().hex()}"

    def literal(label):
        return json.dumps(label, ensure_ascii=False)

    reifies = "<http://www.w3.org/1999/02/22-rdf-syntax-ns#reifies>"
    turtle, ntriples, expected = [], [], []
    for number, (head, relation, tail, *rest) in enumerate(facts):
        main = " ".join(f"<{iri(label)}>" for label in (head, relation, tail))
        pairs = [(iri(role), literal(x)) for role, x in zip(rest[::2], rest[1::2], strict=True)]
        written = [f"<{role}> {value}" for role, value in pairs]
        turtle.append(f"{main} {{| {' ; '.join(written)} |}} ." if pairs else f"{main} .")
        ntriples += [f"{main} .", *[f"_:r{number} {reifies} <<( {main} )>> ."] * bool(pairs)]
        ntriples += [f"_:r{number} {pair} ." for pair in written]
        expected.append([iri(head), iri(relation), iri(tail), *sum(pairs, ())])
    for name, lines in ("facts.ttl", turtle), ("facts.nt", ntriples):
        (folder / name).write_text("\n".join(lines), "utf-8")
        assert_reads_as(folder / name, expected)
