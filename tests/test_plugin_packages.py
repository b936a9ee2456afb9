"""The example package and the one from `plugins new`, installed by pip."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import kgzoo
from kgzoo.registry.component import KINDS
from kgzoo.registry.discovery import installed
from kgzoo.testing import assert_contract
from kgzoo_cli.main import main

EXAMPLE = Path(__file__).parents[1] / "examples" / "kgzoo-example"


def command(*words, status=0):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture
def pip_install(tmp_path, monkeypatch):
    def install(package):
        pip = [sys.executable, "-m", "pip", "install", "-q", "--target", tmp_path / "site", package]
        subprocess.run(pip, check=True)
        monkeypatch.syspath_prepend(tmp_path / "site")
        installed.cache_clear()

    monkeypatch.chdir(tmp_path)
    yield install
    installed.cache_clear()


def test_the_example_package(pip_install, domains):
    pip_install(EXAMPLE)
    chosen = {"scorer": "shift", "aggregator": "sum", "sampler": "popular"}
    parts = chosen | {"regularizer": "centroid"}
    listed = {(row["kind"], row["name"]) for row in json.loads(command("plugins", "--json"))}
    assert listed >= set(parts.items())
    for kind, name in parts.items():
        assert_contract(name, kind)

    options = {"sharpness": 2.0, "damping": 0.8, "flattening": 0.5, "centroid-weight": 3.0}
    assert all(f"--{name} " in command("train", "--help") for name in options)
    lines = [f"{key} = {value!r}" for key, value in (chosen | options | {"epochs": 6}).items()]
    Path("two.toml").write_text("\n".join([*lines, "regularizer = 'centroid'"]))
    Path("one.toml").write_text("\n".join(x for x in lines if not x.startswith("centroid")))
    command("train", "--config", "one.toml", "--out", "one")
    command("train", "--config", "two.toml", "--out", "two", "--data", domains)
    assert kgzoo.load("one").evaluate().metrics.loc["tail", "mrr"] > 0.5
    reloaded = kgzoo.load("two")
    assert reloaded.settings.values["centroid_weight"] == 3 and "kgzoo-example" in reloaded.versions
    assert reloaded.evaluate().metrics.loc["intra", "hits@10"] > 0.2


def test_a_new_plugin_works_as_written_and_its_check_can_fail(pip_install, tmp_path):
    command("plugins", "new", "my-idea")
    assert "File exists" in command("plugins", "new", "my-idea", status=1)
    assert "already installed" in command("plugins", "new", "hyper2", status=1)
    assert "small letters" in command("plugins", "new", "../x", status=1)
    pip_install(tmp_path / "kgzoo-my-idea")
    exec(Path("kgzoo-my-idea/tests/test_contract.py").read_text(), tests := {})
    tests["test_the_scorer_keeps_its_contract"]()
    assert "facts trained a second" in command("plugins", "check", "my-idea")
    assert "head_tail" in command("train", "--scorer", "my-idea", "--spread", 0.2, "--epochs", 1)

    sys.modules["kgzoo_my_idea.scorer"].MyIdeaScorer.score = lambda self, x: self.entities(x.head)
    assert "FAILED  shapes" in command("plugins", "check", "my-idea", status=1)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_plugin_can_be_started(kind, tmp_path, monkeypatch, domains):
    monkeypatch.chdir(tmp_path)
    advice = command("plugins", "new", f"my-{kind}", "--kind", kind).splitlines()
    package, module = tmp_path / f"kgzoo-my-{kind}", f"kgzoo_my_{kind}"
    # What pip would leave, without the seconds that it takes.
    (info := package / f"{module}-0.1.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {module}\nVersion: 0.1\n")
    (info / "entry_points.txt").write_text(f"[kgzoo]\n{module} = {module}\n")
    monkeypatch.syspath_prepend(package)
    installed.cache_clear()
    try:
        exec((package / "tests" / "test_contract.py").read_text(), tests := {})
        tests[f"test_the_{kind}_keeps_its_contract"]()
        Path("arrows").write_text("".join(f"a{x} -> r -> a{x + 1}\n" for x in range(60)))
        for file in ["arrows"] if kind == "reader" else sorted(domains.glob("domain?.tsv")):
            advice[-1] = advice[-1].replace("FILE", str(file), 1)
        if kind == "export":
            assert kgzoo.my_export(kgzoo.untrained([("a", "r", "b")])) == 2
        elif kind == "analysis":
            assert kgzoo.untrained([("a", "r", "A")]).duplicates().other.tolist() == ["A"]
        elif kind != "dataset":
            printed = command(*advice[-1].split()[1:], "--epochs", 1, "--dim", 8)
            assert ("qualified" if kind == "task" else "Saved the weights") in printed
    finally:
        installed.cache_clear()
