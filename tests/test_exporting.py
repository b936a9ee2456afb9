"""Vectors and tables as files, read back by other libraries."""

import csv

import numpy as np
import pandas as pd
import pytest
import torch

import kgzoo
from kgzoo import geoopt
from support import frame

FORMULAS = ["=1+1", "+1", "-2+3", "@SUM(A1)", '=HYPERLINK("x","y")']
LABELS = ["007", "7", "NA", "nan", "http://example.org/a.b#c", "a;=b", "two\nlines", *FORMULAS]


@pytest.fixture(scope="module")
def run():
    triples = [(label, relation, "7") for label in LABELS for relation in ("x", "x_inverse")]
    return kgzoo.train(frame(*triples), scorer="hyper2", epochs=5, dim=3, curvature=0.5)


def test_npz_and_parquet_hold_the_labels_as_they_are_and_points_on_the_ball(run, tmp_path):
    run.export(tmp_path / "all.npz")
    run.export(tmp_path / "entities.parquet")
    arrays, table = np.load(tmp_path / "all.npz"), pd.read_parquet(tmp_path / "entities.parquet")
    points = geoopt.PoincareBall(0.5).expmap0(run.model.scorer.entities.weight.detach())
    assert arrays["entity_labels"].tolist() == table["label"].tolist() == LABELS
    assert np.allclose(arrays["entity_vectors"], points, atol=1e-6)
    assert np.array_equal(arrays["entity_vectors"], table[["d0", "d1", "d2"]])

    assert arrays["relation_labels"].tolist() == ["x", "x_inverse"]
    relations = pd.DataFrame(arrays["relation_vectors"], columns=arrays["relation_columns"])
    stretches = torch.tensor(relations.filter(like="reciprocal_stretches").to_numpy())
    assert torch.equal(stretches, run.model.scorer.stretches.weight[2:])


@pytest.mark.parametrize(("name", "delimiter"), [("a.tsv", "\t"), ("a.csv", ",")])
def test_no_cell_of_a_spreadsheet_file_is_a_formula(run, tmp_path, name, delimiter):
    run.export(tmp_path / name)
    with (tmp_path / name).open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file, delimiter=delimiter)
    assert header == ["label", "d0", "d1", "d2"]
    assert [row[0] for row in rows] == [f"'{x}" if x in FORMULAS else x for x in LABELS]
    assert np.array_equal(np.array([row[1:] for row in rows], np.float32), run.vectors())


def test_nor_of_a_file_of_scores(tmp_path):
    facts = frame(("=a", "=r", "=b")).assign(**{"=k": "=v"})
    kgzoo.write_table(kgzoo.train(facts, epochs=0).score(), tmp_path / "scores.tsv")
    assert (
        (tmp_path / "scores.tsv").read_text().split("\n")[1].startswith("'=a\t'=r\t'=b\t'=k==v\t")
    )


@pytest.mark.parametrize("scorer", ["rescal", "profile", "counting"])
def test_every_scorer_exports(tmp_path, scorer):
    run = kgzoo.train(frame(("a", "r", "b"), ("b", "s", "c")), scorer=scorer, epochs=0, dim=2)
    run.export(tmp_path / "all.npz")
    arrays = np.load(tmp_path / "all.npz")
    assert len(arrays["entity_vectors"]) == 3 and arrays["entity_vectors"].any()
    assert arrays["relation_vectors"].shape == (2, len(arrays["relation_columns"]))


def test_a_file_is_replaced_only_when_asked(run, tmp_path):
    (path := tmp_path / "mine.tsv").write_text("mine")
    for write in run.export, lambda out: kgzoo.write_table(run.score(), out):
        with pytest.raises(kgzoo.KgzooError, match="--overwrite"):
            write(path)
        with pytest.raises(kgzoo.KgzooError, match="must end in"):
            write(tmp_path / "vectors.txt")
    assert path.read_text() == "mine"
    run.export(path, what="relations", overwrite=True)
    assert path.read_text().startswith("label\ttranslations_0")
    assert list(tmp_path.iterdir()) == [path]


def test_a_table_keeps_its_named_index_and_its_gaps(tmp_path):
    table = pd.DataFrame({"note": ["x", None], 0: [1, 2]}, pd.Index(["a", "b"], name="label"))
    kgzoo.write_table(table, tmp_path / "a.tsv")
    assert (tmp_path / "a.tsv").read_text() == "label\tnote\t0\na\tx\t1\nb\t\t2\n"
