"""Delimited files as people save them."""

import gzip

import pytest

import kgzoo

FACTS = [
    ["Ada", "studied_at", "Zürich", "field", "maths"],
    ["007", "knows", "NA"],
    ["7", "knows", "null"],
]
CLEAN = "Ada,studied_at,Zürich,field,maths\n007,knows,NA\n7,knows,null\n"
NAMED = "head,relation,tail,field\nAda,studied_at,Zürich,maths\n007,knows,NA,\n7,knows,null,\n"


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
        "My facts\n" + CLEAN,
        "# Made by a, b, c\n" + CLEAN + "# 007,knows,7\n% the end\n",
        CLEAN.replace(",", "|"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        NAMED,
        NAMED.replace("head,relation,tail,field", " HEAD , Relation,TAIL ,Field"),
        "My facts\n\n" + NAMED,
        "My facts,,,\n,,,\n" + NAMED.replace("\n", ",\n"),
        "Facts, by date\n" + NAMED.replace(",", ";"),
        "# Exported by a, b, c\n# Today\n" + NAMED.replace(",", "\t"),
        "".join('"' + line.replace(",", '","') + '"\n' for line in NAMED.split()),
        "Unnamed: 0," + NAMED.replace("\n", "\n1,", 3),
    ],
)
def test_variants_read_as_the_clean_file(read, content):
    assert read(content) == FACTS


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings_that_name_themselves_need_no_option(read, encoding):
    assert read(CLEAN.replace("\n", "\r\n").encode(encoding)) == FACTS


def test_a_windows_code_page_is_named_not_guessed(read):
    with pytest.raises(kgzoo.KgzooError, match=r"line 1: not utf-8 text.*--encoding cp1252"):
        read(CLEAN.encode("cp1252"))
    assert read(CLEAN.encode("cp1252"), encoding="cp1252") == FACTS


def test_gzip(read):
    assert read(gzip.compress(CLEAN.encode("utf-16")), "facts.csv.GZ") == FACTS
    with pytest.raises(kgzoo.KgzooError, match="damaged gzip"):
        read(gzip.compress(CLEAN.encode())[:-9], "facts.csv.gz")


def test_equivalent_spellings_are_one_entity_under_the_first(read):
    assert read("Zoe\u0308,r,a\nZo\u00eb,r,b\n") == [["Zoe\u0308", "r", end] for end in "ab"]


def test_relations_that_look_alike_are_pointed_out(read, caplog):
    assert len(read("a,knows,b\nb,Knows,c\n")) == 2
    assert "'knows' and 'Knows' look alike" in caplog.text


def test_a_header_with_other_names_is_caught_and_can_be_named(read):
    facts = [[f"n{i}", f"r{i % 2}", f"n{i + 1}"] for i in range(30)]
    content = "Actor,Deed,Victim\n" + "".join(",".join(fact) + "\n" for fact in facts)
    with pytest.raises(kgzoo.KgzooError, match=r"line 1: .* looks like a header.*--columns"):
        read(content)
    assert read(content, columns="actor,deed,victim") == facts
    assert read(content, columns="victim,deed,actor") == [fact[::-1] for fact in facts]
    assert len(read(content, format="statements")) == 31
    with pytest.raises(kgzoo.KgzooError, match="no header has the columns a,b,c"):
        read(content, columns="a,b,c")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("from,relation,to,source", "a,r,b,wiki"),
        ("head_type,head_text,relation,tail_text,tail_type", "PER,a,r,b,ORG"),
        ("Source,Target,Type,Label", "a,b,Directed,r"),
        (":START_ID,:END_ID,:TYPE", "a,b,r"),
        ("entity1,relation,entity2,source", "a,r,b,wiki"),
        ("start,end,subject,predicate,object", "1,2,a,r,b"),
    ],
)
def test_the_main_columns_of_headers_in_the_wild(read, header, row):
    assert read(f"{header}\n{row}\n")[0][:3] == ["a", "r", "b"]


def test_a_column_named_as_a_main_one_is_a_role_beside_it(read):
    assert read("source,head,relation,tail,P580\nbook,a,r,b,1\n") == [
        ["a", "r", "b", "source", "book", "P580", "1"]
    ]


@pytest.mark.parametrize(
    "rows",
    [
        [["knows", f"n{i}", f"n{i + 1}"] for i in range(6)],
        [["likes", f"user{i}", f"film{i % 7}"] for i in range(300)],
        [[f"r{i % 4}", f"a{i}", f"b{i}"] for i in range(25)],
        [["met", f"n{i}", f"n{i + 1}", "Rome", "1990"] for i in range(9)],
    ],
)
def test_tuples_are_caught_even_where_they_parse_as_statements(read, rows):
    content = "".join("\t".join(row) + "\n" for row in rows)
    with pytest.raises(kgzoo.KgzooError, match="--format tuples"):
        read(content)
    assert read(content, format="statements") == rows
    assert read(content, format="tuples")[0][:3] == [rows[0][1], rows[0][0], rows[0][2]]


def test_many_facts_about_one_subject_are_not_taken_for_tuples(read, caplog):
    assert len(read("".join(f"Q42,P{i},Q{i + 100}\n" for i in range(120)))) == 120
    assert "--format tuples" in caplog.text


def test_lines_are_counted_across_blocks(read):
    lines = [f"head{i},relation{i % 3},{'x' * 200}{i}\n\n" for i in range(12_000)]
    assert [fact[0] for fact in read("".join(lines))] == [f"head{i}" for i in range(12_000)]
    for last, cause in (b"a,b\n", "expected a head"), (b"a,b,\xff\n", "not utf-8"):
        with pytest.raises(kgzoo.KgzooError, match=f"line 24001: {cause}"):
            read("".join(lines).encode() + last)


def test_an_endless_line_is_refused_without_being_read(read):
    # Reading on would reach the cut in the gzip stream, which is another error.
    bomb = gzip.compress(b"a,b,c\nd,e," + b"f" * 2**23)[:-9]
    with pytest.raises(kgzoo.KgzooError, match="line 2: longer than the limit of 1,048,576"):
        read(bomb, "facts.csv.gz")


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
        ("a,b\nc,d,e\n", r"line 1: expected a head"),
        ("a b c\nAda King knows Bo Day\n", r"line 2: 5 words after 3"),
        ("a;b;c,d,e\n", r"line 1: commas or semicolons"),
        ('a,b,"c\nd,e,f"\n', r"line 1: a quote is not closed"),
        ("value,role,tail,relation,head\na,b,c,d,e", r"role, then value"),
        ("head,relation,tail,year\na,b,,1\n", r"line 2: no tail in the column 'tail'"),
        ("head,relation,tail,year\nA, Jr,b,c,1\n", r"line 2: 5 cells, but the header has 4"),
        ("head,relation,tail,role,value\na,b,c,,1\n", r"line 2: only one of 'role' and 'value'"),
        ("a,b,c\nhead,relation,tail\nd,e,f\n", r"line 1: a title or a fact"),
        ("0,1,2\na,b,c\n", r"line 1: .* looks like a header"),
        ("A,B,Kind\n" + "".join(f"a{i},b{i},r\n" for i in range(20)), "looks like a header"),
        ("head,relation,tail\nAda,in,Paris, Texas, USA\n", r"line 2: .*does a label need quotes"),
        ("person,type,object\na,b,c\n", r"line 1: .* looks like a header"),
        ("relation,e1,e2,e3\nr,a,b,c\n", r"column 'e3'.*--format tuples"),
        (b"a,b,c\nd,e,\xe9\n", r"line 2: not utf-8"),
        ("a,b,c\nd,e,f\0\n", r"line 2: a NUL"),
        ("a,b,c" + ",k,v" * 257, r"line 1: 257 qualifiers; the limit is 256"),
        ("", r"facts.txt holds no facts"),
        ("head,relation,tail\n", r"facts.txt holds no facts"),
    ],
)
def test_bad_files_name_the_line_and_the_cause(read, content, message):
    with pytest.raises(kgzoo.KgzooError, match=message):
        read(content)
