"""The examples in the docs run."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from kgzoo.registry.settings import resolve
from kgzoo_cli.main import main
from support import typed_graph

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S)


def run_example(line, paths):
    result = CliRunner().invoke(main, [paths.get(word, word) for word in shlex.split(line)[1:]])
    assert result.exit_code == 0 and result.stdout, result.output


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_python_example():
    (example,) = blocks("python.md", "python")
    names = {}
    exec(example, names)
    assert (len(names["answers"]), len(names["scored"])) == (3, 4)
    assert names["metrics"].loc["head_tail", "mrr"] > 0.9


@pytest.mark.parametrize("block", blocks("two-graphs.md", "sh"), ids=["own files", "split"])
def test_the_examples_for_two_graphs(block, domains):
    typed_graph().to_csv("GRAPH", index=False)
    paths = {"FIRST": str(domains / "domain1.tsv"), "SECOND": str(domains / "domain2.tsv")}
    for line in block.splitlines():
        run_example(line, paths)


def test_the_config_example():
    Path("config.toml").write_text(*blocks("training.md", "toml"))
    assert resolve({}, "config.toml").values["learning_rate"] == 50


@pytest.mark.parametrize(
    "line",
    [
        line
        for page in ("data.md", "training.md", "evaluation.md")
        for block in blocks(page, "sh")
        for line in block.splitlines()
    ],
)
def test_a_command_example(line, demo_run):
    Path("facts.csv").write_text("Student 1,citizen_of,Amberland\n")
    paths = {"RUN": str(demo_run.path), "DATA": "facts.csv", "FILE": "facts.csv"}
    run_example(line, paths)
