"""The package as users install it, away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

MAIN_JOB = "train --scorer hyper2 --aggregator min --epochs 2"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, ROOT)
    (built,) = folder.glob("*.whl")
    return built


def git_url(folder):
    """A repository of the working tree's files, so that uncommitted work is tested too."""
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    shutil.copy(ROOT / ".gitignore", folder)
    identity = "-c", "user.name=test", "-c", "user.email=test@example.org"
    for command in ["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Test"]:
        run("git", *command, cwd=folder)
    return f"git+{folder.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_runs_the_main_job(source, tmp_path):
    site = tmp_path / "site"
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--target",
        site,
        source(tmp_path / "source"),
    )
    assert all(path.name == "bin" or path.name.startswith("kgzoo") for path in site.iterdir())

    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    origins = "import kgzoo, kgzoo_cli, kgzoo_hyper2 as h; print(kgzoo, kgzoo_cli, h)"
    assert run(sys.executable, "-c", origins, **elsewhere).count(str(site)) == 3
    assert "head_tail" in run(site / "bin" / "kgzoo", *MAIN_JOB.split(), **elsewhere)
