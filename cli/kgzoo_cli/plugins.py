"""`kgzoo plugins`."""

import click

import kgzoo
from kgzoo_cli.flags import json_flag
from kgzoo_cli.output import echo_json, echo_table, printable
from kgzoo_cli.scaffolding import TEMPLATES, example_command, write_plugin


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
@click.option(
    "--kind", type=click.Choice(TEMPLATES), default="scorer", show_default=True, help="Its kind."
)
def new(name: str, kind: str) -> None:
    """Write a package with a working component called NAME, in the folder kgzoo-NAME."""
    folder, code = write_plugin(name, kind)
    checked = name.replace("-", "_") if kind == "export" else name
    click.echo(
        f"Wrote {folder}. Its code is in {code}. Try:\n  pip install -e ./{folder}\n"
        f"  kgzoo plugins check {checked}\n  {example_command(name, kind)}"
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
