"""Archives, folders, graph files and Python objects, and the files that hold no facts."""

import bz2
import csv
import io
import json
import lzma
import shutil
import tarfile

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyoxigraph
import pytest
from compression import zstd

import kgzoo
from support import as_text, decoded, frame, plain_graph, write_splits

GRAPH = plain_graph(100, entities=30)
FACTS = list(map(list, GRAPH))


def test_cells_with_line_breaks_as_a_spreadsheet_saves_them(read):
    facts = [["Ada\nKing", "says", 'a "b",\n\nc'], *FACTS, ["b", "is", "x\ny"]]
    for delimiter in ",;\t":
        csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(facts)
        assert read(text.getvalue()) == facts


def test_quoting_settles_what_stray_quotes_mean(read):
    content = 'a,b,"c\nd,e,f"\n'
    assert read(content, quoting="csv") == [["a", "b", "c\nd,e,f"]]
    assert read(content, quoting="none") == [["a", "b", '"c'], ["d", "e", 'f"']]
    with pytest.raises(kgzoo.KgzooError, match="line 2: a quote is not closed"):
        read('a,b,c\nd,e,"f\n')


def test_spaces_and_named_delimiters(read):
    assert read("% a comment of many words\n" + as_text(GRAPH, "  ")) == FACTS
    assert read(as_text(GRAPH, "~"), delimiter="~") == FACTS


@pytest.mark.parametrize(("ending", "module"), [("bz2", bz2), ("xz", lzma), ("zst", zstd)])
def test_compressed_files(read, ending, module):
    packed = module.compress(as_text(GRAPH).encode())
    assert read(packed, f"a.csv.{ending}") == FACTS
    for damaged in packed[:-20], b"junk" + packed:
        with pytest.raises(kgzoo.KgzooError, match=f"a.csv.{ending}"):
            read(damaged, f"a.csv.{ending}")


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_an_archive_is_read_as_its_folder_or_its_one_file(tmp_path, kind):
    folder = write_splits(tmp_path / "graph", train=GRAPH[:80], test=GRAPH[80:])
    (folder / "README.txt").write_text("Read me")
    archive = shutil.make_archive(tmp_path / "a", kind, tmp_path, "graph")
    assert kgzoo.load_data(archive).fingerprint == kgzoo.load_data(folder).fingerprint
    archive = shutil.make_archive(tmp_path / "b", kind, write_splits(tmp_path / "one", kg=GRAPH))
    assert decoded(archive) == FACTS


def test_an_archive_cannot_write_outside_its_folder(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("../../train.txt"), io.BytesIO())
    with pytest.raises(kgzoo.KgzooError, match="not a readable archive"):
        kgzoo.load_data(tmp_path / "a.tar")


@pytest.mark.parametrize(
    "names",
    [
        ("kg-train", "kg-dev", "kg-test"),
        ("train_triples", "val_triples", "test_triples"),
        ("training", "validation", "testing"),
        ("train-00000-of-00001", "validation-00000-of-00001", "test-00000-of-00001"),
    ],
)
def test_splits_whose_names_have_more(tmp_path, names):
    parts = GRAPH[:80], GRAPH[80:95], GRAPH[95:]
    folder = write_splits(tmp_path / "data", **dict(zip(names, parts, strict=True)))
    assert kgzoo.load_data(folder).stats()["facts"] == {"train": 80, "valid": 15, "test": 5}


def test_parts_are_joined_but_folds_are_not(tmp_path):
    folder = write_splits(tmp_path / "data", train_1=GRAPH[:50], train_2=GRAPH[50:])
    assert decoded(folder) == FACTS
    write_splits(folder, test_1=GRAPH[50:], test_2=GRAPH[:50])
    with pytest.raises(kgzoo.KgzooError, match="two test files"):
        kgzoo.load_data(folder)


def test_openke_numbers_its_labels_and_has_the_relation_last(tmp_path):
    entities = sorted({end for head, _, tail in GRAPH for end in (head, tail)})
    relations = sorted({relation for _, relation, _ in GRAPH})
    ids = [(entities.index(h), entities.index(t), relations.index(r)) for h, r, t in GRAPH]
    (tmp_path / "train2id.txt").write_text(f"{len(ids)}\n{as_text(ids, ' ')}")
    for sort, labels in ("entity", entities), ("relation", relations):
        rows = as_text([(label, n) for n, label in enumerate(labels)], "\t")
        (tmp_path / f"{sort}2id.txt").write_text(f"{len(labels)}\n{rows}")
    data = kgzoo.load_data(tmp_path)
    assert list(map(data.vocabulary.names_in, decoded(data))) == FACTS


def test_a_folder_of_nodes_and_edges(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target,type\n1,2,knows\n")
    (tmp_path / "nodes.csv").write_text(
        "age,:LABEL,name,personId:ID\n7,Person;Poet,Ada,1\n1,Cat,Bo,2\n"
    )
    known = kgzoo.load_data(tmp_path).vocabulary.entities.metadata
    assert known.names == {"1": "Ada", "2": "Bo"}
    assert known.types == {"1": ["Person", "Poet"], "2": ["Cat"]}


def test_sif_has_several_tails_on_a_line(read):
    assert read("a pp b c\nlone\nb pd c\n", "a.sif") == [
        ["a", "pp", "b"],
        ["a", "pp", "c"],
        ["b", "pd", "c"],
    ]


@pytest.mark.parametrize("ending", ["nq", "trig", "n3", "rdf", "jsonld"])
def test_every_rdf_syntax(read, ending):
    facts = [[f"http://x.org/{label}" for label in fact] for fact in GRAPH]
    triples = [pyoxigraph.Triple(*map(pyoxigraph.NamedNode, fact)) for fact in facts]
    content = pyoxigraph.serialize(triples, format=pyoxigraph.RdfFormat.from_extension(ending))
    assert sorted(read(content, f"a.{ending}")) == sorted(facts)
    with pytest.raises(kgzoo.KgzooError, match=f"a.{ending}"):
        read(content[: len(content) // 2] + b"<", f"a.{ending}")


def test_xml_entities_and_json_nesting_are_bounded(read):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    with pytest.raises(kgzoo.KgzooError, match="XML"):
        read(f'<!DOCTYPE r [<!ENTITY e0 "x">{entities}]><r/>', "a.rdf")
    with pytest.raises(kgzoo.KgzooError, match="deeper than the limit"):
        read('{"x:p":' * 100_000, "a.jsonld")


def network():
    graph = nx.MultiDiGraph()
    graph.add_edges_from((h, t, {"relation": r, "weight": len(r)}) for h, r, t in GRAPH)
    nx.set_node_attributes(graph, {node: {"name": node.lower(), "kind": "K"} for node in graph})
    return graph


@pytest.mark.parametrize(
    ("file", "write"),
    [
        ("a.graphml", nx.write_graphml),
        ("a.gexf", nx.write_gexf),
        ("a.gml", nx.write_gml),
        ("a.json", lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph)))),
        ("", None),
    ],
)
def test_graphs_keep_their_attributes(tmp_path, file, write):
    if write:
        write(network(), tmp_path / file)
    data = kgzoo.load_data(tmp_path / file if write else network())
    named = list(map(data.vocabulary.names_in, decoded(data)))
    assert sorted(named) == sorted([h.lower(), r, t.lower()] for h, r, t in GRAPH)
    assert data.splits["train"].weights.tolist() == [len(fact[1]) for fact in named]
    assert data.stats()["types"] == 1


def test_an_undirected_edge_holds_both_ways_and_a_key_may_be_the_relation():
    assert decoded(nx.MultiGraph([("a", "b", "knows")])) == [
        ["a", "knows", "b"],
        ["b", "knows", "a"],
    ]


@pytest.mark.parametrize(
    "make",
    [
        list,
        iter,
        np.array,
        pd.DataFrame,
        lambda rows: frame(*rows).to_dict("records"),
        lambda rows: pl.from_pandas(frame(*rows)),
        lambda rows: pl.from_pandas(frame(*rows)).lazy(),
        lambda rows: pa.table(frame(*rows)),
        lambda rows: {"train": rows},
    ],
)
def test_python_objects(make):
    assert decoded(make(GRAPH)) == FACTS


def test_tuples_may_have_qualifiers_and_numbers():
    assert decoded([(7, "met", "NA", "in", 1990), (8, "met", 7)]) == [
        ["7", "met", "NA", "in", "1990"],
        ["8", "met", "7"],
    ]
    with pytest.raises(kgzoo.KgzooError, match=r"a list of tuples, not as 'a\.tsv'"):
        decoded(["a.tsv", "b.tsv"])


@pytest.mark.parametrize(
    "content",
    [
        "Our matches\n\nours,theirs\na,x\nb,y\n",
        "a;x;0,9\nb;y;0,75\n",
        "a\tsameAs\tx\nb\tsameAs\ty\n",
        ",left,right,same\n0,a,x,1\n1,c,z,0\n2,b,y,1\n",
        "# checked\nx a\ny b\n",
    ],
)
def test_alignments_as_people_save_them(tmp_path, content):
    (tmp_path / "pairs.csv").write_text(content)
    graphs = {"domain1": [tuple("arb"), tuple("brc")], "domain2": [tuple("xry"), tuple("yrz")]}
    data = kgzoo.load_data(graphs | {"alignment": tmp_path / "pairs.csv"})
    assert data.vocabulary.entities.aliases == {"x": "a", "y": "b"}


@pytest.mark.parametrize(
    "content",
    [
        "My vectors\nlabel;x;y\n007;0,5;1\nNA;-2;1e-1\n",
        "d1,d0,label,note\n1,0.5,007,ok\n0.1,-2,NA,\n",
        "2 2\n007 0.5 1\nNA -2 0.1\n",
        ",label,0,1\n0,007,0.5,1\n1,NA,-2,0.1\n",
        "label\tname\td0\td1\n007\tJames\t0.5\t1\nNA\t\t-2\t0.1\n",
        '"007","0,5","1"\n\n"NA","-2","0,1"\n',
    ],
)
def test_vectors_as_people_save_them(tmp_path, content):
    (tmp_path / "vectors.txt").write_text(content)
    run = kgzoo.untrained(
        [("007", "r", "NA")], scorer="distmult", start_from=tmp_path / "vectors.txt"
    )
    assert run.vectors().to_numpy().ravel().tolist() == pytest.approx([0.5, 1, -2, 0.1])


@pytest.mark.parametrize(
    "content",
    [
        "Paris, Texas\nRome\n",
        'Shortlist\n\ncity\n"Paris, Texas"\nRome\n',
        'rank,city,note\n1,"Paris, Texas",far\n2,Rome,\n',
        "Paris, Texas;1\nRome;2\n",
    ],
)
def test_candidates_as_people_save_them(tmp_path, content):
    (tmp_path / "list.csv").write_text(content)
    run = kgzoo.untrained([("a", "in", "Paris, Texas"), ("b", "in", "Rome"), ("c", "in", "Oslo")])
    answers = run.predict("c", "in", candidates=tmp_path / "list.csv")
    assert set(answers.label) == {"Paris, Texas", "Rome"}


def test_questions_may_come_with_a_title_and_remarks(tmp_path):
    (tmp_path / "q.csv").write_text("To ask\nhead,relation,tail,remark\nN1,binds,?,urgent\n")
    run = kgzoo.untrained(GRAPH)
    assert run.predict_many(tmp_path / "q.csv").label.equals(run.predict("N1", "binds").label)
