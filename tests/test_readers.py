"""Files as people save them."""

import csv

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kgzoo

FACTS = [
    ["Ada", "studied_at", "Zürich", "field", "maths"],
    ["007", "knows", "NA"],
    ["7", "knows", "null"],
]
CLEAN = "Ada,studied_at,Zürich,field,maths\n007,knows,NA\n7,knows,null\n"


def decoded(source, **options):
    dataset = kgzoo.load_data(source, **options)
    return list(dataset.vocabulary.decode(dataset.splits["train"]))


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "facts.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return decoded(path, **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n  \n,,,\n"),
        CLEAN.replace("Ada", '"Ada"').replace("knows", ' "knows"'),
        CLEAN.replace("Ada", '"Ada"').replace(",", "\t"),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "\t\t\n" + CLEAN.replace(",", "\t"),
        "head,relation,tail\n" + CLEAN,
        "s,p,o\n" + CLEAN,
        "entity1,relation,entity2\n" + CLEAN,
        ",head,relation,tail,role,value\n"
        + "".join(f"{i},{line}\n" for i, line in enumerate(CLEAN.split())),
        "role,value,head,relation,tail\nfield,maths,Ada,studied_at,Zürich\n,,007,knows,NA\n,,7,knows,null",
        "Subject,Predicate,OBJECT,Role 1,Value 1\n" + CLEAN,
        "head_id,relation_id,tail_id\n" + CLEAN.replace("007", "head_id,relation_id,tail_id\n007"),
        "source,target,type,role,value\nAda,Zürich,studied_at,field,maths\n007,NA,knows\n7,null,knows",
    ],
)
def test_variants_read_as_the_clean_file(read, content):
    assert read(content) == FACTS


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_are_named_not_guessed(read, encoding):
    with pytest.raises(kgzoo.KgzooError, match=r"line 1: not utf-8 text.*--encoding"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding) == FACTS


def test_labels_that_look_like_a_header_stay_when_other_facts_use_them(read):
    assert read("e1\tr\te2\ne2\tr\te3\n") == [["e1", "r", "e2"], ["e2", "r", "e3"]]


def test_each_tsv_line_is_a_fact_whatever_its_quotes(read):
    facts = [
        ['"a', "is", "x, y; z"],
        ["http://example.org/a.b#c", "is", '12" record'],
        ["c", "is", '"d"@en'],
    ]
    assert read("".join("\t".join(fact) + "\n" for fact in facts)) == facts


def test_tuples_and_the_serial_numbers_of_jf17k(read):
    expected = [["a", "played", "b", "3", "c", "4", "d"], ["b", "knows", "a"]]
    assert read("played\ta\tb\tc\td\nknows\tb\ta\n", format="tuples") == expected
    assert read("e3,e2,e1,relation,e4\nc,b,a,played,d\n,a,b,knows\n", format="tuples") == expected
    assert read("relation,e1,e2,e3,e4\nplayed,a,b,c,d\nknows,b,a\n", format="tuples") == expected
    assert (
        read("instance0\tplayed\ta\tb\tc\td\ninstance1\tknows\tb\ta\n", format="tuples") == expected
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,c\nd,e\n", r"facts.txt, line 2: expected a head, a relation and a tail"),
        ("a,b,c\n\nd,,f\n", r"line 3: cell 2 is empty"),
        ("a,b,c\nd,e,f,g\n", r"line 2: .*'g' has no value.*--format tuples"),
        ("My facts\na,b,c\n", r"line 1: expected 3 or more cells"),
        ("a b c\n", r"line 1: expected 3 or more cells"),
        ("a;b;c,d,e\n", r"line 1: commas or semicolons"),
        ('a,b,"c\nd,e,f"\n', r"line 1: a quote is not closed"),
        ("head,relation,tail,start,end\na,b,c,1,2\n", r"line 1: .*the column 'start' has no place"),
        ("value,role,tail,relation,head\na,b,c,d,e", r"line 1: .*role, then value"),
        (b"a,b,c\nd,e,\xe9\n", r"line 2: not utf-8"),
        ("a,b,c\n".encode("utf-16-le"), r"line 1: a NUL"),
        ("a,b,c" + ",k,v" * 257, r"line 1: 257 qualifiers; the limit is 256"),
        ("", r"facts.txt holds no facts"),
        ("head,relation,tail\n", r"facts.txt holds no facts"),
    ],
)
def test_bad_files_name_the_line_and_the_cause(read, content, message):
    with pytest.raises(kgzoo.KgzooError, match=message):
        read(content)


labels = st.text(
    st.characters(exclude_categories=["Cc", "Cs", "Cf"]), min_size=1, max_size=6
).filter(lambda label: label == label.strip())
statements = st.integers(0, 1).flatmap(
    lambda width: st.lists(labels, min_size=3 + 2 * width, max_size=3 + 2 * width)
)


@given(
    st.lists(statements, max_size=5),
    st.sampled_from(",;"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_any_labels_survive_csv(tmp_path_factory, facts, delimiter, quoting):
    facts = [["first", "plain", "fact"], *facts]
    path = tmp_path_factory.mktemp("csv") / "facts.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows(facts)
    assert decoded(path) == facts


def test_a_dataframes_other_columns_are_roles():
    table = pd.DataFrame(
        {"year": [1990, None], "tail": ["b", "NA"], "head": [7, 8], "relation": "met"}
    )
    assert decoded(table) == [["7", "met", "b", "year", "1990"], ["8", "met", "NA"]]
    with pytest.raises(kgzoo.KgzooError, match="row 1 of the DataFrame has no tail"):
        decoded(table.assign(tail=["b", None]))
    with pytest.raises(kgzoo.KgzooError, match="needs the columns head, relation and tail"):
        decoded(table.drop(columns="head"))
