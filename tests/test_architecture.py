"""The rules that keep the core generic, beyond those of import-linter."""

import ast
from pathlib import Path

import kgzoo

ROOT = Path(__file__).parents[1]
# These name a built-in component, but in the core they are the ordinary words.
ORDINARY_WORDS = {
    *("all", "default", "control", "distance", "mean", "min", "max", "json", "parquet"),
    *("roles", "shared", "bernoulli", "wd"),
}


def nodes(*folders):
    for path in sorted(file for folder in folders for file in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            yield path.relative_to(ROOT).as_posix(), node


def test_the_core_names_no_plugin():
    names = {each.name for each in kgzoo.components()} - ORDINARY_WORDS
    assert {"hyper2", "patterns", "interdomain", "mmd"} <= names
    found = {
        (path, node.value)
        for path, node in nodes("kgzoo")
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        if node.value in names or "kgzoo_" in node.value
    }
    assert found == set()


def test_processes_communicate_in_one_file():
    importers = {
        path
        for path, node in nodes("kgzoo", "plugins", "cli")
        if isinstance(node, ast.Import | ast.ImportFrom) and "distributed" in ast.unparse(node)
        if "torch" in ast.unparse(node)
    }
    assert importers == {"kgzoo/distributed/group.py"}


def test_every_name_that_is_taken_from_kgzoo_exists():
    """mypy cannot tell, because plugins may add names."""
    taken = set()
    for _, node in nodes("plugins", "cli", "examples", "benchmarks"):
        match node:
            case ast.ImportFrom(module="kgzoo"):
                taken |= {each.name for each in node.names}
            case ast.Attribute(value=ast.Name(id="kgzoo")):
                taken.add(node.attr)
    assert len(taken) > 50 and [name for name in taken if not hasattr(kgzoo, name)] == []
