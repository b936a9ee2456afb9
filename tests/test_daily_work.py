"""Batches of questions, comparisons of runs, and callbacks."""

import io
import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import ttest_rel

import kgzoo
from kgzoo_cli.main import main
from support import as_text, plain_graph

QUESTIONS = [
    ("Student 1", "lives_in", "?"),
    ("Nobody", "lives_in", "?"),
    ("?", "citizen_of", "Jadeland"),
    ("Student 1", "?", "?"),
]
QUICK = {"scorer": "distmult", "dim": 8, "epochs": 2}


def command(*words, **options):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False, **options)


@pytest.mark.parametrize("from_stdin", [False, True])
def test_a_bad_question_gets_its_own_row_and_a_failing_status(demo_run, tmp_path, from_stdin):
    (path := tmp_path / "asked.csv").write_text(text := as_text(QUESTIONS, ","))
    ask = "predict", demo_run.path, "--questions", "-" if from_stdin else path, "--top", 2
    result = command(*ask, "--json", "--explain", input=text)
    rows = json.loads(result.stdout)
    assert result.exit_code == 1 and "2 of the questions" in result.stderr
    assert [row["question"] for row in rows] == [1, 1, 2, 3, 3, 4]
    assert "unknown entity 'Nobody'" in rows[2]["error"] and "exactly one" in rows[5]["error"]
    assert [x["label"] for x in rows[3:5]] == list(demo_run.predict(*QUESTIONS[2], top=2).label)
    assert "\n    Error: unknown entity" in command(*ask, "--include-known", input=text).stdout
    command(*ask, "--out", tmp_path / "answers.csv", input=text)
    assert pd.read_csv(tmp_path / "answers.csv").error.count() == 2


def test_parts_of_a_stream_give_what_the_whole_gives(demo_run, monkeypatch):
    asked = [
        ("head", "relation", "tail"),
        *((f"Student {x}", "lives_in", "?") for x in range(1, 9)),
    ]
    whole = demo_run.predict_many(pd.DataFrame(asked[1:], columns=asked[0]), top=2)
    monkeypatch.setattr("kgzoo.inference.batches._BYTES_AT_ONCE", 37)
    parts = list(demo_run.predict_stream(io.BytesIO(as_text(asked, ",").strip().encode()), top=2))
    joined = pd.concat(parts, ignore_index=True).drop(columns="error")
    assert len(parts) > 3
    pd.testing.assert_frame_equal(joined, whole, check_dtype=False, rtol=1e-4)


def test_a_question_is_answered_while_stdin_is_still_open(demo_run):
    words = [sys.executable, "-m", "kgzoo_cli", "predict", demo_run.path, "--questions", "-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*words, "--top", "1"], **pipes) as process:
        for number in 1, 2:
            print(f"Student {number}\tlives_in\t?", file=process.stdin, flush=True)
            while f"Student {number}" not in (line := process.stdout.readline()):
                assert line
        process.stdin.close()
    assert process.returncode == 0


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory):
    """On the same facts, in another order and so with other ids."""
    facts, folder = list(plain_graph()), tmp_path_factory.mktemp("runs")
    return [
        kgzoo.train(
            {"train": facts[60:][::step], "test": facts[:60][::step]},
            **QUICK | {"dim": dim},
            valid_size=0,
            out=folder / str(dim),
        )
        for step, dim in [(1, 8), (-1, 4)]
    ]


def test_compare_pairs_facts_by_their_labels(two_runs):
    result = kgzoo.compare(*two_runs)
    first, second = (
        (1 / x["rank"]).groupby(x["fact"]).mean().to_numpy()
        for x in (run.evaluate(slots="head,tail").ranks for run in two_runs)
    )
    expected = ttest_rel(second[::-1], first).confidence_interval()
    row = result.metrics.query("metric == 'mrr'").iloc[1]
    assert (row.value, row.difference) == pytest.approx(
        (second.mean(), second.mean() - first.mean())
    )
    # Student's interval is 2% wider at this size.
    assert row.high - row.low == pytest.approx((expected.high - expected.low) / 1.021, rel=1e-3)
    assert result.settings.to_numpy().tolist() == [[8, 4]] and result.caveats == []


def test_compare_refuses_other_test_facts_and_tells_of_another_protocol(two_runs, tmp_path):
    facts = list(plain_graph())
    other = kgzoo.train({"train": facts[30:], "test": facts[:30]}, **QUICK, out=tmp_path / "run")
    paths = two_runs[0].path, other.path
    assert "different test facts, 30 of them in common" in command("compare", *paths).stderr
    (tmp_path / "common.tsv").write_text(as_text(facts[:60], "\t"))
    shown = command("compare", *paths, "--data", tmp_path / "common.tsv").stdout
    assert "difference" in shown and "have learned or were given away different" in shown
    found = json.loads(command("compare", *(run.path for run in two_runs), "--json").stdout)
    assert list(found["settings"]) == ["dim"] and found["metrics"][0]["low"] is None


def test_a_callback_hears_each_epoch_and_the_end_also_of_a_failure():
    heard = []

    class Listening(kgzoo.Callback):
        def on_epoch(self, record):
            heard.append(record["epoch"])

        def on_end(self, error):
            heard.append(type(error).__name__ if error else self.run.history.kept_epoch)

    kgzoo.train(plain_graph(), callback=Listening, **QUICK, valid_size=0)
    with pytest.raises(ZeroDivisionError):
        kgzoo.train(plain_graph(), callback=Listening, **QUICK, watch=lambda x: 1 / (1 - len(x)))
    assert heard == [1, 2, 2, 1, "ZeroDivisionError"]


def test_mlflows_store_has_the_settings_and_the_epochs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / 'mlflow.db'}")
    run = kgzoo.train(
        plain_graph(), callback="mlflow", experiment="films", out="first", valid_size=20, **QUICK
    )
    client = sys.modules["mlflow"].MlflowClient()
    (found,) = client.search_runs([client.get_experiment_by_name("films").experiment_id])
    assert (found.info.run_name, found.info.status, found.data.params["dim"]) == (
        "first",
        "FINISHED",
        "8",
    )
    losses = [x.value for x in client.get_metric_history(found.info.run_id, "loss")]
    assert losses == [epoch["loss"] for epoch in run.history.epochs]
    assert "valid_hits_at_10" in found.data.metrics


def test_tensorboard_reads_the_epochs(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = kgzoo.train(plain_graph(), callback="tensorboard", log_dir=str(tmp_path), **QUICK)
    events = EventAccumulator(str(tmp_path / "distmult")).Reload().Scalars("loss")
    assert [x.step for x in events] == [1, 2]
    assert [x.value for x in events] == pytest.approx([x["loss"] for x in run.history.epochs])


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "mlflow", None)
    with pytest.raises(kgzoo.KgzooError, match=r"kgzoo\[mlflow\]"):
        kgzoo.train(plain_graph(), callback="mlflow", **QUICK)
