"""Writes the package of a new plugin from the files in `template`."""

import re
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

import kgzoo

# For each kind: what its template does, and the option that it reads.
TEMPLATES = {
    "scorer": (
        "DistMult with pooled qualifiers.",
        'spread: float = kgzoo.option(0.1, "Spread of the first weights.", above=0)',
    ),
    "aggregator": (
        "The sum of the qualifiers.",
        'damping: float = kgzoo.option(0.5, "Factor on the sum of the qualifiers.", above=0)',
    ),
    "reranker": ("Scales the scores to fit held-out facts.", ""),
    "sampler": ("The batch's other answers are the negatives.", ""),
    "loss": (
        "A smooth margin loss.",
        'margin: float = kgzoo.option(1.0, "By how much an answer should lead.", at_least=0)',
    ),
    "penalty": (
        "Draws heads to unit length.",
        'penalty_weight: float = kgzoo.option(0.01, "Weight of the penalty.", at_least=0)',
    ),
    "optimizer": (
        "Steps by the gradient's sign.",
        'learning_rate: float = kgzoo.option(0.01, "Size of a step.", above=0)',
    ),
    "regularizer": (
        "Keeps the shared entities' vectors short.",
        'shared_weight: float = kgzoo.option(0.1, "Weight of their lengths.", at_least=0)',
    ),
    "reader": ("Lines of HEAD -> RELATION -> TAIL.", ""),
    "dataset": ("A graph to download.", ""),
    "source": ("Numbers on a ring.", ""),
    "recipe": ("A small HYPER2 with mean pooling.", ""),
    "task": ("Reports qualified and plain facts apart.", ""),
    "batches": ("Each step has the facts of few relations.", ""),
    "fitter": ("Fits a reranker on a quarter of the facts.", ""),
    "analysis": ("Labels that differ only in case.", ""),
    "callback": ("Prints each epoch's loss.", ""),
    "export": ("Counts a run's entities.", ""),
}
_FILES = {
    "pyproject.toml": "pyproject.toml",
    "manifest.py": "$module/__init__.py",
    "$kind.py": "$module/$kind.py",
    "test_contract.py": "tests/test_contract.py",
}


def write_plugin(name: str, kind: str) -> tuple[Path, Path]:
    """Returns the package's folder and the file with its code."""
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise kgzoo.KgzooError(f"a name has small letters, digits and hyphens, unlike {name!r}")
    word, folder = name.replace("-", "_"), Path(f"kgzoo-{name}")
    name, module = word if kind == "export" else name, f"kgzoo_{word}"
    if name in [part.name for part in kgzoo.components(kind)] or find_spec(module):
        raise kgzoo.KgzooError(f"a {kind} or plugin called {name!r} is already installed")
    titles = {"dataset": word.upper(), "recipe": word.upper(), "source": "read", "export": word}
    titles["analysis"] = "analyse"
    summary, option = TEMPLATES[kind]
    fields = {"name": name, "module": module, "kind": kind, "summary": summary}
    fields["title"] = titles.get(kind, word.title().replace("_", "") + kind.title())
    fields["more"] = ', default_for="duplicates"' * (kind == "analysis")
    fields["option"] = option and f"\n    {option}\n"

    def filled(text: str) -> str:
        return Template(text).substitute(fields)

    try:
        folder.mkdir()
        for source, target in _FILES.items():
            template = files("kgzoo_cli").joinpath("template", f"{filled(source)}.txt")
            (path := folder / filled(target)).parent.mkdir(exist_ok=True)
            path.write_text(filled(template.read_text("utf-8")), "utf-8")
    except OSError as error:
        raise kgzoo.KgzooError(f"cannot write {folder}: {error.strerror}") from error
    return folder, folder / module / f"{kind}.py"


def example_command(name: str, kind: str) -> str:
    """One that uses the new component."""
    if kind == "export":
        return f'python -c "import kgzoo; help(kgzoo.{name.replace("-", "_")})"'
    if kind == "analysis":
        return "kgzoo duplicates RUN"
    flags = {
        "reader": f"--data FILE --format {name}",
        "dataset": f"--data {name}",
        "source": f"--data {name}:100",
        "regularizer": f"--domain1 FILE --domain2 FILE --regularizer {name}",
    }
    return f"kgzoo train {flags.get(kind, f'--{kind} {name}')}"
