"""The examples in the docs run."""

import itertools
import re
import runpy
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import kgzoo
import measure
from kgzoo.data.demo import demo_splits
from kgzoo.testing import assert_contract
from kgzoo_cli.main import main
from processes import torchrun
from support import as_text, typed_graph, write_splits

DOCS = Path(__file__).parents[1] / "docs"
README = DOCS.parent / "README.md"
PAGES = [README, *sorted(DOCS.rglob("*.md"))]


def text(page):
    return (DOCS / page).read_text("utf-8")


def name_of(page):
    return page.relative_to(DOCS.parent).as_posix()


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text(page), re.S)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_python_example(capsys):
    exec(*blocks("reference/python.md", "python"), {})
    header, *answers = capsys.readouterr().out.splitlines()
    assert header.split() == ["label", "score", "known"] and len(answers) == 2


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
    exec("\n".join(blocks("how-to/pykeen.md", "python")), names := {})
    theirs = names["trained"].get_metric("both.realistic.hits_at_10")
    assert names["figures"]["both.realistic.hits_at_10"] == pytest.approx(theirs)
    assert len(names["answers"]) == 10 and names["factory"].num_triples > 1000


def test_the_command_reference_is_current():
    reference = runpy.run_path(str(DOCS / "commands.py"))["reference"]()
    assert (DOCS / "commands.md").read_text("utf-8") == reference, "run: python docs/commands.py"


def test_every_public_name_is_documented():
    manual = " ".join(text(page) for page in PAGES if page.name != "commands.md")
    names = re.findall(r" as ([a-zA-Z]\w*)$", Path(kgzoo.__file__).read_text("utf-8"), re.M)
    assert len(names) > 50
    assert [x for x in names if not re.search(rf"(`|kgzoo\.|import .*){x}\b", manual)] == []


@pytest.mark.parametrize("page", [*PAGES, DOCS.parent / "CHANGELOG.md"], ids=name_of)
def test_links_lead_to_pages_and_headings(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", text(page)):
        target = page.parent / name if name else page
        assert target.is_file(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(target).lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", x).replace(" ", "-") for x in headings], name


def test_a_table_is_read_as_the_docs_say():
    write_files_shown("how-to/read-data.md")
    said = CliRunner().invoke(main, ["data", "stats", "edges.csv"]).stderr.splitlines()[0]
    assert said in text("how-to/read-data.md").splitlines()
    Path("films.csv").write_text(*blocks("reference/tables.md", "csv"))
    assert kgzoo.load_data("films.csv", columns="entity=id").stats()["facts"] == {"train": 3}


def test_the_rdf_example():
    (example,) = blocks("reference/data.md", "turtle")
    Path("ada.ttl").write_text(f"@prefix : <urn:example:> .\n{example}")
    assert kgzoo.load_data("ada.ttl").stats()["facts"] == {"train": 1}


INLINE_BENCHMARKS = [
    command for page in PAGES for command in re.findall(r"`(python benchmarks/[^`]*)`", text(page))
]
# The tests above run these pages' Python, and check its results.
PYTHON_TESTED_ABOVE = {"plugins.md", "pykeen.md"}


def write_files_shown(page):
    """A page shows a file by ending a sentence with its name and a colon."""
    for name, content in re.findall(r"`([\w.]+)`:\n\n```(?:csv|toml)\n(.*?)```", text(page), re.S):
        Path(name).write_text(content)


@pytest.fixture
def readers_files(demo_run):
    """Writes what the pages expect their reader to have."""
    shutil.copytree(demo_run.path, "runs/demo")
    ada = ["Ada", "studied_at", "North Amberland Bridge Institute of Science", "field", "maths"]
    Path("facts.tsv").write_text(as_text([*demo_splits()["train"], ada], "\t"))
    Path("more.tsv").write_text("Bo\tlives_in\tNorth Amberland\n")
    triples = [fact[:3] for fact in demo_splits()["train"]]
    Path("ours.tsv").write_text(as_text(triples, "\t"))
    Path("theirs.tsv").write_text(as_text(triples[::2], "\t").replace("Student", "Pupil"))
    # A local folder takes the place of the dataset of its name, so nothing is downloaded.
    graph = typed_graph().replace("knows", "/people/person/nationality")
    write_splits(Path("fb15k237"), train=graph.to_numpy())
    Path("entity2text.txt").write_text("person1\tSven Nykvist\nwork1\tViolin\n")


@pytest.mark.parametrize("page", [x for x in PAGES if blocks(x, "sh")], ids=name_of)
def test_a_pages_examples_run_in_order(page, readers_files, monkeypatch):
    write_files_shown(page)
    for language, block in re.findall(r"```(sh|python)\n(.*?)```", text(page), re.S):
        if language == "sh":
            for line in block.replace("\\\n", "").replace("&&", "\n").splitlines():
                run_command(line, monkeypatch)
        elif page.name not in PYTHON_TESTED_ABOVE:
            exec(block, {})


def run_command(line, monkeypatch):
    words = shlex.split(line, comments=True)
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
    """A full training of each example would take many minutes, and our fb15k237 is small."""
    if arguments[:2] == ["data", "domains"]:
        return [*arguments, "--size", "150"]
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
    (command,) = [block for block in blocks(README, "sh") if "tox" in block]
    script = (DOCS.parent / ".ci" / "run").read_text("utf-8")
    assert script.endswith(command) and "CONSTRAINT" not in script
