"""The examples in the docs run."""

import itertools
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import kgzoo
import measure
from kgzoo.data.demo import demo_splits
from kgzoo.registry.settings import resolve
from kgzoo.testing import assert_contract
from kgzoo_cli.main import main
from processes import torchrun
from support import as_text, typed_graph, write_splits

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_python_example():
    (example,) = blocks("python.md", "python")
    names = {}
    exec(example, names)
    assert (len(names["answers"]), len(names["scored"])) == (3, 4)
    assert names["metrics"].loc["head_tail", "mrr"] > 0.9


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
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            text = (page.parent / name if name else page).read_text("utf-8").lower()
            headings = [re.sub(r"[^\w -]", "", x) for x in re.findall(r"^#+ (.*)", text, re.M)]
            assert not anchor or anchor in [x.replace(" ", "-") for x in headings], (page, anchor)


def test_the_table_examples():
    edges, catalogue = blocks("tables.md", "csv")
    Path("edges.csv").write_text(edges)
    said = CliRunner().invoke(main, ["data", "stats", "edges.csv"]).stderr.splitlines()[0]
    assert said in (DOCS / "tables.md").read_text("utf-8").splitlines()
    Path("films.csv").write_text(catalogue)
    assert kgzoo.load_data("films.csv", columns="entity=id").stats()["facts"] == {"train": 3}


def test_the_config_example():
    Path("config.toml").write_text(*blocks("training.md", "toml"))
    assert resolve({}, "config.toml").values["learning_rate"] == 50


PAGES = [DOCS.parent / "README.md", *sorted(DOCS.rglob("*.md"))]
SHELL_EXAMPLES = [
    pytest.param(block, id=f"{page.stem} {number}")
    for page in PAGES
    for number, block in enumerate(blocks(page, "sh"), 1)
]
INLINE_BENCHMARKS = [
    command
    for page in PAGES
    for command in re.findall(r"`(python benchmarks/[^`]*)`", page.read_text("utf-8"))
]


@pytest.fixture
def paths(demo_run, domains):
    """Writes the files that the examples name, and gives those that stand for another name."""
    splits = demo_splits()
    write_splits(Path(), DATA=splits["train"], FILE=splits["test"], MORE=splits["valid"])
    write_splits(Path(), QUESTIONS=[["Student 1", "lives_in", "?"]])
    write_splits(Path(), NAMES=[["Student 1", "Ada"]], TYPES=[["Cobaltia", "country"]])
    named = {path.stem: path.name for path in Path().iterdir()}
    typed_graph().to_csv("GRAPH", index=False)
    ada = ["Ada", "studied_at", "North Amberland Bridge Institute of Science", "field", "maths"]
    Path("facts.tsv").write_text(as_text([*splits["train"], ada], "\t"))
    Path("more.tsv").write_text("Bo\tlives_in\tNorth Amberland\n")
    first, second = (str(domains / f"domain{number}.tsv") for number in (1, 2))
    graphs = {"FIRST": first, "ours.tsv": first, "SECOND": second, "theirs.tsv": second}
    return named | graphs | {"RUN": str(demo_run.path)}


@pytest.mark.parametrize("block", SHELL_EXAMPLES)
def test_a_shell_example(block, paths, monkeypatch):
    for line in block.replace("&&", "\n").splitlines():
        words = [paths.get(word, word) for word in shlex.split(line, comments=True)]
        program, *arguments = itertools.dropwhile(re.compile(r"[A-Z_]+=").match, words)
        match Path(program).name, arguments:
            case "kgzoo", _:
                result = CliRunner().invoke(main, briefly(arguments))
                assert result.exit_code == 0 and (result.stdout or "--out" in line), result.output
            case "torchrun", ["--nproc-per-node", "2", "-m", module, *rest]:
                assert "head_tail" in torchrun("-m", module, *briefly(rest))
            case "python", [script, *rest]:
                start_benchmark(script, rest, monkeypatch)
            case _:  # test_install.py and CI install the package and run the tests
                assert re.search(r"-m venv|/pip install|/tox$|^pytest", line.strip())


def briefly(arguments):
    """A full training of each example would take many minutes."""
    limits = {"train": ["--epochs"], "tune": ["--epochs", "--trials"]}.get(arguments[0], [])
    return arguments + [word for flag in limits if flag not in arguments for word in (flag, "2")]


def start_benchmark(script, arguments, monkeypatch):
    """They take hours and need public data, so each stops once it has accepted its arguments."""
    if "biggraph" in script:
        pytest.importorskip("torchbiggraph", reason="BigGraph has an environment of its own")

    parse = measure.arguments

    def accept_and_stop(*declared):
        parse(*declared)
        raise SystemExit("accepted")

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="accepted"):
        patch.setattr(measure, "arguments", accept_and_stop)
        patch.setattr(sys, "argv", [script, *arguments])
        runpy.run_path(str(DOCS.parent / script), run_name="__main__")


@pytest.mark.parametrize("command", INLINE_BENCHMARKS)
def test_a_benchmark_that_the_text_names(command, monkeypatch):
    _, script, *arguments = command.split()
    start_benchmark(script, arguments, monkeypatch)


def test_ci_runs_the_readmes_test_command():
    (command,) = [block for block in blocks(PAGES[0], "sh") if "tox" in block]
    script = (DOCS.parent / ".ci" / "run").read_text("utf-8")
    assert script.endswith(command) and "CONSTRAINT" not in script
