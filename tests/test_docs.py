"""The examples in the docs run."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import kgzoo
from kgzoo.data.demo import demo_splits
from kgzoo.registry.settings import resolve
from kgzoo.testing import assert_contract
from kgzoo_cli.main import main
from support import typed_graph, write_splits

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S)


def run_example(line, paths):
    result = CliRunner().invoke(main, [paths.get(word, word) for word in shlex.split(line)[1:]])
    assert result.exit_code == 0 and (result.stdout or "--out" in line), result.output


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


def test_the_tutorials_scorer():
    exec(*blocks("plugins.md", "python"), names := {})
    reloaded = kgzoo.load(names["run"].path)
    assert names["problems"] == [] and reloaded.evaluate().metrics.loc["tail", "mrr"] > 0.5


@pytest.mark.parametrize(
    "block", [x for page in sorted(DOCS.glob("interfaces/*.md")) for x in blocks(page, "python")]
)
def test_an_interfaces_example_keeps_its_contract(block):
    exec(block, names := {"__name__": "example"})
    assert_contract(list(names.values())[-1])


def test_the_pykeen_examples():
    exec("\n".join(blocks("pykeen.md", "python")), names := {})
    theirs = names["trained"].get_metric("both.realistic.hits_at_10")
    assert names["figures"]["both.realistic.hits_at_10"] == pytest.approx(theirs)
    assert len(names["answers"]) == 10 and names["factory"].num_triples > 1000


def test_the_command_reference_is_current():
    reference = runpy.run_path(str(DOCS / "commands.py"))["reference"]()
    assert (DOCS / "commands.md").read_text("utf-8") == reference, "run: python docs/commands.py"


def test_links_lead_to_pages_and_headings():
    for page in [DOCS.parent / "README.md", *DOCS.rglob("*.md")]:
        for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            text = (page.parent / name if name else page).read_text("utf-8").lower()
            headings = [re.sub(r"[^\w -]", "", x) for x in re.findall(r"^#+ (.*)", text, re.M)]
            assert not anchor or anchor in [x.replace(" ", "-") for x in headings], (page, anchor)


def test_the_config_example():
    Path("config.toml").write_text(*blocks("training.md", "toml"))
    assert resolve({}, "config.toml").values["learning_rate"] == 50


@pytest.mark.parametrize(
    "block",
    [
        block
        for page in (
            "data",
            "training",
            "evaluation",
            "asking",
            "export",
            "runs",
            "plugins",
            "scorers",
            "pykeen",
            "tuning",
            "roles",
        )
        for block in blocks(f"{page}.md", "sh")
    ],
)
def test_a_command_example(block, demo_run):
    splits = demo_splits()
    write_splits(Path(), DATA=splits["train"], FILE=splits["test"])
    write_splits(Path(), QUESTIONS=[["Student 1", "lives_in", "?"]], MORE=splits["valid"])
    paths = {path.stem: path.name for path in Path().iterdir()} | {"RUN": str(demo_run.path)}
    for line in block.splitlines():
        run_example(line, paths)
