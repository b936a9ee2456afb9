"""`kgzoo plugins`."""

import re
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

import click

import kgzoo
from kgzoo_cli.flags import json_flag
from kgzoo_cli.output import echo_json, echo_table, printable

_NEW_FILES = {
    "pyproject.toml": "pyproject.toml",
    "manifest.py": "$module/__init__.py",
    "scorer.py": "$module/scorer.py",
    "test_contract.py": "tests/test_contract.py",
}


@click.group(invoke_without_command=True)
@json_flag
@click.pass_context
def plugins(context: click.Context, as_json: bool) -> None:
    """List the installed components, start a plugin, or check one."""
    if context.invoked_subcommand:
        return
    columns = ["kind", "name", "summary"]
    rows = [(part.kind, part.name, part.summary) for part in kgzoo.components()]
    if as_json:
        echo_json([dict(zip(columns, row, strict=True)) for row in rows])
    else:
        echo_table(columns, rows)


@plugins.command()
@click.argument("name")
def new(name: str) -> None:
    """Write a package with a working scorer called NAME, in the folder kgzoo-NAME."""
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise kgzoo.KgzooError(f"a name has small letters, digits and hyphens, unlike {name!r}")
    title = re.sub("[-_]", "", name.title())
    module, folder = f"kgzoo_{name.replace('-', '_')}", Path(f"kgzoo-{name}")
    if name in [part.name for part in kgzoo.components("scorer")] or find_spec(module):
        raise kgzoo.KgzooError(f"a scorer or plugin called {name!r} is already installed")
    names = {"name": name, "module": module, "title": f"{title}Scorer"}
    try:
        folder.mkdir()
        for source, target in _NEW_FILES.items():
            text = files("kgzoo_cli").joinpath("template", f"{source}.txt").read_text("utf-8")
            (path := folder / Template(target).substitute(names)).parent.mkdir(exist_ok=True)
            path.write_text(Template(text).substitute(names), "utf-8")
    except OSError as error:
        raise kgzoo.KgzooError(f"cannot write {folder}: {error.strerror}") from error
    click.echo(
        f"Wrote {folder}. Its formula is in {module}/scorer.py. Try:\n"
        f"  pip install -e ./{folder}\n  kgzoo plugins check {name}\n  kgzoo train --scorer {name}"
    )


@plugins.command()
@click.argument("name")
@click.option("--kind", help="Only the component of this kind, if several have the name.")
@click.option("--sample", metavar="FILE", help="For a reader: a file to try it on.")
@click.option("--config", metavar="FILE", help="TOML file of options to check it with.")
def check(name: str, kind: str | None, sample: str | None, config: str | None) -> None:
    """Check a component against its kind's contract, and time it."""
    kinds: list[str | None] = [part.kind for part in kgzoo.components(kind) if part.name == name]
    results = [kgzoo.check(name, each, sample=sample, config=config) for each in kinds or [kind]]
    for result in results:
        click.echo(f"The {result.component.kind} {name!r}")
        for title, advice in result.checks.items():
            click.echo(
                f"  FAILED  {title}: {printable(advice)}" if advice else f"  ok      {title}"
            )
        for what, rate in result.throughput.items():
            click.echo(f"  {rate:,.0f} {what} a second")
    if any(result.problems for result in results):
        raise click.exceptions.Exit(1)
