"""The command line and its JSON."""

import json
import re
import shlex
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest
import torch
from click.testing import CliRunner

from kgzoo.data.demo import demo_splits
from kgzoo.runs.storage import RUN_FOLDER
from kgzoo.training.trainer import Trainer
from kgzoo_cli.main import main
from support import write_splits


@pytest.fixture
def kgzoo(demo_run, tmp_path, monkeypatch):
    """Runs a command line in an empty folder; RUN stands for the demo run."""
    monkeypatch.chdir(tmp_path)

    def invoke(line, status=0):
        words = [str(demo_run.path) if word == "RUN" else word for word in shlex.split(line)]
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in words else result

    return invoke


def suggested(result):
    return result.stdout.splitlines()[-1].strip().removeprefix("kgzoo ")


def test_the_main_job_prints_metrics_and_a_command_that_works(kgzoo):
    result = kgzoo("train --scorer hyper2 --aggregator min")
    assert "synthetic" in result.stdout and "'fact' filter" in result.stdout
    assert "left" in result.stderr and "Epoch" not in result.stdout
    (row,) = (line.split() for line in result.stdout.splitlines() if line.startswith("head_tail"))
    assert float(row[1]) > 0.7
    assert "Institute" in kgzoo(suggested(result) + " --json")[0]["label"]
    assert "runs/demo-2" in kgzoo("train --epochs 0").stdout


def test_awkward_labels_stay_text_in_the_suggested_command(kgzoo, tmp_path):
    write_splits(tmp_path, facts=[["$(touch x); 'a'", "--top", "\x1b[2Jb", "k=1", "v=2"]])
    result = kgzoo("train --data facts.txt --epochs 30")
    assert kgzoo(suggested(result) + " --json")[0]["label"] == "\x1b[2Jb"
    assert "\\x1b[2Jb" in kgzoo(suggested(result)).stdout


def test_evaluate(kgzoo):
    result = kgzoo("evaluate RUN --json")
    assert {"filter", "ties", "candidates", "split", "trained_on"} <= result["protocol"].keys()
    assert result["ranking_seconds"] > 0
    assert list(result["metrics"]) == [
        "head",
        "tail",
        "head_tail",
        "relation",
        "qualifier",
        "all_entities",
    ]
    assert list(result["metrics"]["head"]) == [
        "mrr",
        "mr",
        "hits@1",
        "hits@3",
        "hits@10",
        "queries",
    ]
    raw = kgzoo("evaluate RUN --slots head --filter none --json")["metrics"]
    assert list(raw) == ["head"] and raw["head"]["mrr"] < result["metrics"]["head"]["mrr"]
    table = kgzoo("evaluate RUN --split valid --by arity --by relation").stdout
    assert "valid split" in table and "n-ary" in table and "citizen_of" in table


def test_predict(kgzoo):
    question = "predict RUN --head 'Student 1' --relation born_in --tail '?' --top 3 --json"
    new, known = kgzoo(question), kgzoo(question + " --include-known")
    assert known[0]["label"] == "North Amberland Harbour" and known[1:] == new[:2]
    assert new[0]["score"] > new[1]["score"] > new[2]["score"]


def test_score_keeps_the_files_order(kgzoo, tmp_path):
    wrong, right = (
        ["Student 1", "born_in", city]
        for city in ("South Jadeland Bridge", "North Amberland Harbour")
    )
    write_splits(tmp_path, facts=[wrong, [*right, "field", "music"], right, wrong])
    scores = [row["score"] for row in kgzoo("score RUN facts.txt --json")]
    assert scores[0] == scores[3] < scores[2] != scores[1]
    assert "field=music" in kgzoo("score RUN facts.txt").stdout


def test_from_a_file_to_answers_and_back_with_more(kgzoo, tmp_path):
    facts = [[h, r, t, "".join(pairs[1:])] for h, r, t, *pairs in demo_splits()["train"]]
    table = pd.DataFrame(facts, columns=["Subject", "Predicate", "Object", "Field"])
    table[:1000].to_excel("ours.xlsx", index=False)
    table[1000:].to_csv("more.csv", index=False, sep=";", encoding="utf-16")
    assert "main triples that train has" in kgzoo("data split ours.xlsx --out parts").stdout
    assert kgzoo("data stats parts --json")["facts"] == {"train": 800, "valid": 100, "test": 100}
    kgzoo("train --data ours.xlsx --epochs 2")
    assert "Resuming after epoch 2" in kgzoo("train --data ours.xlsx --epochs 3 --resume").stderr
    kgzoo("train --continue runs/ours --data more.csv --epochs 1 --out run")
    assert kgzoo("evaluate run --json")["metrics"]["tail"]["queries"] == 63

    write_splits(tmp_path, asked=[["Student 1", "born_in", "?"], ["?", "part_of", "Jadeland"]])
    line = "predict run --questions asked.txt --top 2 --candidate music --candidate Amberland"
    assert [row["question"] for row in kgzoo(f"{line} --json")] == [1, 1, 2, 2]
    kgzoo(f"{line} --probabilities --out answers.csv")
    assert pd.read_csv("answers.csv").probability.between(0, 1).all()
    line = "predict run --head 'Student 1' --relation born_in --include-known --top 999"
    assert None in [row["probability"] for row in kgzoo(f"{line} --probabilities --json")]
    assert "plausibility" in kgzoo("score run --least 3").stdout
    assert len(kgzoo("neighbors run music --top 3 --json")) == 3
    kgzoo("export run --out vectors.parquet")
    kgzoo("report run --out page.html --slots tail")
    assert len(pd.read_parquet("vectors.parquet")) == 309
    assert "ours.xlsx + more.csv" in (tmp_path / "page.html").read_text("utf-8")


def test_ctrl_c_tells_how_to_go_on(kgzoo, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "_epoch", interrupt)
        advice = kgzoo("train --epochs 1", status=1).stderr
    assert "head_tail" in kgzoo(re.search("checkpoint: kgzoo (.*)", advice)[1]).stdout


def test_trainings_that_begin_together_get_a_folder_each(kgzoo, tmp_path):
    with RUN_FOLDER.claim(tmp_path / "runs" / "demo"):
        (tmp_path / "runs" / "demo").rmdir()  # as it is just after the other has locked it
        assert "runs/demo-2" in kgzoo("train --epochs 0").stdout


def test_a_run_on_tuples_reads_later_files_as_tuples(kgzoo, tmp_path):
    write_splits(tmp_path, facts=[["r", "a", "b", "c"], ["r", "b", "a"]])
    kgzoo("train --data facts.txt --format tuples --out run --epochs 1")
    assert kgzoo("evaluate run --data facts.txt --json")["metrics"]["qualifier"]["queries"] == 1
    assert len(kgzoo("predict run --head a --relation r --tail b --qualifier 3=? --json")) == 2
    stats = kgzoo("data stats facts.txt --format tuples --json")
    assert (stats["entities"], stats["relations"], stats["facts"]) == (3, 1, {"train": 2})
    assert "3 entities" in kgzoo("data stats facts.txt --format tuples").stdout


def test_plugins_and_version(kgzoo):
    listed = kgzoo("plugins --json")
    assert {("scorer", "hyper2"), ("aggregator", "min")} <= {
        (row["kind"], row["name"]) for row in listed
    }
    assert all(row["summary"] for row in listed)
    assert version("kgzoo") in kgzoo("--version").stdout


@pytest.mark.parametrize("line", ["--help", "plugins", "train --help", "--version"])
def test_quick_commands_import_nothing_heavy(line):
    script = (
        "import sys; from kgzoo_cli.main import main; main(sys.argv[1:], standalone_mode=False); "
        "print({'torch', 'numpy', 'pandas'} & set(sys.modules))"
    )
    result = subprocess.run(
        [sys.executable, "-P", "-c", script, *line.split()],
        capture_output=True,
        text=True,
        check=True,
    )
    assert result.stdout.splitlines()[-1] == "set()"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train --data missing.tsv", "missing.tsv: No such file"),
        ("train --data ''", "the name of the data is empty"),
        ("train --data bad.txt", "bad.txt, line 2"),
        ("train --aggregator median", "choose from 'max', 'mean', 'min'"),
        ("train --regularizer ot", "unknown regularizer 'ot'"),
        ("train --scorer rescal", "reads only triples, but the synthetic demo graph has qual"),
        ("train --domain1 a.tsv", "either --data, or both --domain1 and --domain2"),
        ("train --epochs -1", "--epochs must be at least 0"),
        ("train --config bad.txt", "not a UTF-8 TOML file"),
        ("train --out RUN", "already holds a run"),
        ("data stats bad.txt --format xml", "unknown format 'xml'"),
        ("data stats bad.txt --encoding klingon", "unknown encoding"),
        ("evaluate nowhere", "nowhere is not a saved run"),
        ("evaluate RUN --slots head,tale", "unknown slot 'tale'"),
        ("evaluate RUN --memory-mb 0", "--memory-mb must be at least 1"),
        ("predict RUN --head 'Student 1'", "exactly one slot"),
        ("predict RUN --head Amberlnd --relation part_of", "did you mean 'Amberland'"),
        ("predict RUN --head Amberland --relation part_of --qualifier music", "ROLE=VALUE"),
        (
            "predict RUN --head Amberland --relation part_of --qualifier feld=music",
            "unknown role 'feld'",
        ),
        ("predict RUN --head Amberland --relation part_of --top 0", "--top must be at least 1"),
        ("predict RUN --questions bad.txt --head Amberland", "either --questions, or"),
        ("neighbours RUN Musik", "did you mean 'music'"),
        ("score RUN --least 0", "--least must be at least 1"),
        ("export RUN --out bad.txt", "must end in .npz"),
        ("report RUN --out nowhere/page.pdf", "must end in .html"),
        ("data split strange.txt --out parts", "train on the file as it is"),
        ("train --continue RUN", "--continue takes more facts as --data"),
        ("score RUN strange.txt", "strange.txt: unknown entity 'Atlantis'"),
    ],
)
def test_mistakes_get_one_message_and_leave_nothing_behind(kgzoo, tmp_path, line, message):
    write_splits(
        tmp_path, bad=[list("abc"), list("ab")], strange=[["Atlantis", "part_of", "Amberland"]]
    )
    result = kgzoo(line, status=1)
    assert message in result.stderr and len(result.stderr.splitlines()) == 1 and not result.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.txt", "strange.txt"]


@pytest.mark.parametrize(
    "label", ["Jean\xa0Luc", "\u0645\u06cc\u200c\u0631", "a\x1b[31m'\\b", "$(echo) `x`", "-x\u202e"]
)
def test_the_suggested_command_works_in_a_shell(kgzoo, tmp_path, label):
    write_splits(tmp_path, facts=[[label, "r", "b", "k", label]])
    line = suggested(kgzoo("train --data facts.txt --epochs 0"))
    words = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {line}"], encoding="utf-8")
    assert "\x1b" not in line and label in words.split("\0")
    assert "b" in kgzoo(shlex.join(words.split("\0")[:-1])).stdout.split()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("line", ["--help", "plugins --json"])
def test_output_to_a_full_disk_gets_one_message(line):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-Pm", "kgzoo_cli", *line.split()]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr == "Error: cannot write the output: No space left on device\n"


def test_only_running_out_of_memory_is_called_that(kgzoo, monkeypatch):
    monkeypatch.setattr(Trainer, "fit", lambda *_: torch.empty(2**50))
    assert "out of memory; lower --dim" in kgzoo("train", status=1).stderr
    monkeypatch.setattr(Trainer, "fit", Mock(side_effect=RuntimeError("an illegal memory access")))
    with pytest.raises(RuntimeError, match="illegal memory access"):
        kgzoo("train")
    monkeypatch.setattr(torch.nn.Module, "to", Mock(side_effect=torch.OutOfMemoryError()))
    assert "out of GPU memory; pass --device cpu" in kgzoo("neighbours RUN music", status=1).stderr
