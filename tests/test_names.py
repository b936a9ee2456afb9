"""Names and types: where they come from, and where they show."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from click.testing import CliRunner

import kgzoo
from kgzoo.training.step import TrainingStep
from kgzoo_cli.main import main
from support import as_text, plain_graph

GRAPH = plain_graph()
NAMES = {f"N{n}": f"Thing {n}" for n in range(58)} | {
    "N58": "Twin",
    "N59": "Twin",
    "binds": "holds",
}
TYPES = {
    f"N{n}": ["even" if n % 2 == 0 else "odd", *["tenth"] * (n % 10 == 0)] for n in range(1, 60)
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "named"
    kgzoo.train(GRAPH, names=NAMES, types=TYPES, scorer="distmult", epochs=3, out=out)
    return kgzoo.load(out)


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("a.tsv", "a\tAda, Countess\tpoet\nb\tBo\nr\tknows\nother\tCy\n"),
        ("a.csv", 'People\nDescription,Name,QID\npoet,"Ada, Countess",a\n,Bo,b\n,knows,r\n'),
        (
            "a.json",
            '{"a": {"label": "Ada, Countess", "description": "poet"}, '
            '"b": {"label": "Bo"}, "r": {"label": "knows"}}',
        ),
        (
            "a.ttl",
            '@prefix s: <http://schema.org/> . <a> s:name "Ada, Countess"@en, '
            '"Gräfin"@de; s:description "poet" . <b> s:name "Bo" . <r> s:name "knows" .',
        ),
    ],
)
def test_files_of_names(tmp_path, file, content):
    (tmp_path / file).write_text(content)
    words = kgzoo.load_data([("a", "r", "b")], names=tmp_path / file).vocabulary
    assert words.entities.metadata.names == {"a": "Ada, Countess", "b": "Bo"}
    assert words.entities.metadata.descriptions == {"a": "poet"}
    assert words.relations.metadata.names == {"r": "knows"}


def test_names_of_another_graph_are_refused():
    with pytest.raises(
        kgzoo.KgzooError, match="gives no names for the graph's labels, such as 'a'"
    ):
        kgzoo.load_data([("a", "r", "b")], names={"x": "Ada"})


def test_rdf_states_names_and_types_and_a_question_may_use_its_prefixes(tmp_path):
    (tmp_path / "a.ttl").write_text(
        "@prefix ex: <http://x.org/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n"
        'ex:a ex:knows ex:b; rdfs:label "Ada" . ex:b a ex:Cat; rdfs:label "Bo"@en, "Beau"@fr .\n'
        'ex:Cat rdfs:label "cat" .'
    )
    run = kgzoo.untrained(tmp_path / "a.ttl", drop_literals=True)
    for head, type in ("ex:a", "cat"), ("Ada", "ex:Cat"), ("<http://x.org/a>", "http://x.org/Cat"):
        answers = run.predict(head, "ex:knows", type=type, include_known=True)
        assert answers[["label", "name"]].to_numpy().tolist() == [["http://x.org/b", "Bo"]]


def test_wikidata_has_labels_and_classes(tmp_path):
    value = {"type": "wikibase-entityid", "value": {"id": "Q5"}}
    labels = {x: {"language": x, "value": y} for x, y in [("fr", "Adá"), ("en", "Ada")]}
    claims = {"P31": [{"mainsnak": {"property": "P31", "datavalue": value}}]}
    (tmp_path / "a.json").write_text(json.dumps({"id": "Q1", "labels": labels, "claims": claims}))
    known = kgzoo.load_data(tmp_path / "a.json").vocabulary.entities.metadata
    assert (known.names, known.types) == ({"Q1": "Ada"}, {"Q1": ["Q5"]})


def test_a_question_may_use_names(run):
    by_label = run.predict("N3", "binds")
    pd.testing.assert_frame_equal(run.predict("thing 3", "holds"), by_label)
    assert by_label.name.tolist() == [NAMES[label] for label in by_label.label]
    asked = run.predict_many([("Thing 3", "holds", "?")]).iloc[0]
    assert asked[["head", "head_name", "relation", "relation_name"]].tolist() == [
        "N3",
        "Thing 3",
        "binds",
        "holds",
    ]
    with pytest.raises(kgzoo.KgzooError, match=r"name of 'N58' \(even\), 'N59' \(odd\)"):
        run.predict("Twin", "binds")
    with pytest.raises(kgzoo.KgzooError, match="did you mean 'Thing 31'"):
        run.predict("Thnig 31", "binds")


def test_every_result_shows_names(run, tmp_path):
    scored, nearest = run.score(), run.neighbours("Thing 1")
    assert scored.tail_name.tolist() == [NAMES[label] for label in scored["tail"]]
    assert nearest.name.tolist() == [NAMES[label] for label in nearest.label]
    reason = next(
        x for own in run.predict("N3", "binds", explain=True, top=60).support for x in own
    )
    assert reason["names"] == [[NAMES.get(x, x) for x in fact] for fact in reason["facts"]]
    assert f"{reason['names'][0][0]} ({reason['facts'][0][0]})" in kgzoo.reason_as_text(reason)
    assert run.evaluate().by_relation.loc["binds", "name"].unique().tolist() == ["holds"]
    run.report(tmp_path / "a.html")
    assert all(x in (tmp_path / "a.html").read_text() for x in ("Thing 7 (N7)", "holds (binds)"))


@pytest.mark.parametrize("ending", ["tsv", "parquet", "npz"])
def test_an_export_has_names_and_still_starts_a_run(run, tmp_path, ending):
    run.export(path := tmp_path / f"a.{ending}")
    if ending == "npz":
        labels, names = (np.load(path)[f"entity_{what}"] for what in ("labels", "names"))
    else:
        table = pd.read_parquet(path) if ending == "parquet" else pd.read_csv(path, sep="\t")
        labels, names = table.label, table.name
    assert list(names) == [NAMES[label] for label in labels]
    again = kgzoo.untrained(GRAPH, scorer="distmult", start_from=path)
    pd.testing.assert_frame_equal(again.vectors(), run.vectors())


def test_answers_can_be_limited_by_type(run):
    answers = run.predict("N3", "binds", type=["tenth"], include_known=True)
    assert set(answers.label) == {"N10", "N20", "N30", "N40", "N50"}
    with pytest.raises(kgzoo.KgzooError, match="unknown type 'eve'"):
        run.predict("N3", "binds", type="eve")
    with pytest.raises(kgzoo.KgzooError, match="no types; train with --types"):
        kgzoo.untrained(GRAPH).predict("N3", "binds", type="even")


def test_ranks_by_type_are_those_among_the_type_and_the_protocol_says_so(run):
    result = run.evaluate(split="train", slots="tail", filter="none", candidates="type")
    assert result.protocol["candidates"] == "type"
    facts = list(run.dataset.vocabulary.decode(run.dataset.splits["train"]))
    for (head, relation, tail), rank in zip(facts[:60], result.ranks["rank"], strict=False):
        rivals = run.predict(head, relation, top=99, include_known=True).label
        own = set(TYPES.get(tail, ()))
        alike = [x for x in rivals if not own or own & set(TYPES.get(x, ()))]
        assert rank == alike.index(tail) + 1
    assert run.evaluate().protocol["candidates"] == "all"


def test_negatives_can_be_limited_by_type():
    run = kgzoo.untrained(GRAPH, types=TYPES, scorer="distmult", sampler="same-type", typed_share=1)
    sampler, labels = (
        TrainingStep(run.model, run.dataset, run.settings).sampler,
        run.dataset.vocabulary.entities,
    )
    answers = labels.ids(["N10", "N3", "N0"])[:, None].to(run.model.device)
    queries = kgzoo.Queries("tail", kgzoo.Facts(answers, answers * 0, answers))
    drawn = sampler.sample(queries, torch.ones(60, device=answers.device)).ids[:, 1:].tolist()
    even, odd, untyped = ({int(labels.names[index][1:]) for index in row} for row in drawn)
    assert {n % 2 for n in even} == {0} and even.isdisjoint([0, 10]) and len(even) > 15
    assert {n % 2 for n in odd} == {1} and 3 not in odd
    assert {n % 2 for n in untyped} == {0, 1}


def test_splitting_and_continuing_keep_names_and_types(run, tmp_path):
    known = run.dataset.vocabulary.entities.metadata
    kgzoo.split_data(run.dataset, tmp_path / "parts")
    again = kgzoo.load_data(tmp_path / "parts").vocabulary
    assert again.entities.metadata == known
    assert again.relations.metadata.names == {"binds": "holds"}
    more = {"names": {"new": "Novel", "N1": "First"}, "continue_from": run.path, "epochs": 0}
    grown = kgzoo.train([("new", "binds", "N2")], **more).dataset.vocabulary.entities.metadata
    assert grown.names == known.names | more["names"]
    assert grown.types == known.types


def test_changed_names_are_damage(run, tmp_path):
    kgzoo.load(run.path).save(tmp_path / "copy")
    path = tmp_path / "copy" / "metadata.json"
    path.write_text(path.read_text().replace("Thing 3", "Thing 4"))
    with pytest.raises(kgzoo.KgzooError, match=r"metadata\.json has changed"):
        kgzoo.load(tmp_path / "copy")


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"facts": GRAPH, "n": NAMES.items(), "t": [(x, *own) for x, own in TYPES.items()]}
    for name, rows in files.items():
        (tmp_path / f"{name}.tsv").write_text(as_text(rows, "\t"))

    def kgzoo_says(command):
        result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    given = "facts.tsv --names n.tsv --types t.tsv"
    assert "60 entities have a name.\n59 entities have any of 3 types" in kgzoo_says(
        f"data stats {given}"
    )
    kgzoo_says(f"train --data {given} --scorer distmult --epochs 1 --out run")
    assert "N20    Thing 20" in kgzoo_says(
        "predict run --head N3 --relation holds --type tenth --include-known"
    )
    assert "of the answer's type" in kgzoo_says("evaluate run --candidates type")
    assert "head_name" in kgzoo_says("score run --least 3")
