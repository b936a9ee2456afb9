"""`kgzoo train`."""

import shlex
from pathlib import Path
from typing import Any

import click

import kgzoo
from kgzoo_cli.flags import TrainingCommand, device_flag
from kgzoo_cli.output import echo_evaluation, printable

_GRAPH_FLAGS = "domain1", "domain2", "alignment"


@click.command(cls=TrainingCommand)
@click.option(
    "--data",
    metavar="SOURCE",
    help="A file, or a folder of train/valid/test files or of two domains.  "
    "[default: a synthetic demo graph]",
)
@click.option("--domain1", metavar="FILE", help="In place of --data: the first of two graphs.")
@click.option("--domain2", metavar="FILE", help="The second graph, with the same relations.")
@click.option("--alignment", metavar="FILE", help="Pairs of labels that are one entity in the two.")
@click.option("--out", metavar="RUN", help="Folder for the run.  [default: a new one under runs/]")
@click.option("--overwrite", is_flag=True, help="Replace the run at --out.")
@click.option("--config", metavar="FILE", help="TOML file of options; flags override it.")
@device_flag
def train(data: str | None, out: str | None, **options: Any) -> None:
    """Train a model, save it and print its head and tail metrics."""
    graphs = {name: path for name in _GRAPH_FLAGS if (path := options.pop(name)) is not None}
    if graphs and (data is not None or not graphs.keys() >= {"domain1", "domain2"}):
        raise kgzoo.KgzooError("give either --data, or both --domain1 and --domain2")
    source = graphs.get("domain1", data)
    name = "demo" if source is None else Path(source).absolute().stem.strip(".") or "run"
    run = kgzoo.train(graphs or data, out=out or kgzoo.free_name(Path("runs", name)), **options)
    click.echo(f"Saved the weights of epoch {run.history.kept_epoch} at {run.path}\n", err=True)

    held_out = [split for split in ("test", "valid") if split in run.dataset.splits]
    if held_out:
        echo_evaluation(run.evaluate(split=held_out[0], slots=("head", "tail")))
    else:
        click.echo("No test or validation facts, so no metrics.")
    click.echo(f"\nTry:\n  {printable(_example(run, [*held_out, 'train'][0]))}")


def _example(run: "kgzoo.Run", split: str) -> str:
    """A `predict` command for the tail of one fact, a qualified one if there is any; for two
    domains, the `links` command."""
    if run.dataset.domains:
        return shlex.join(["kgzoo", "links", str(run.path)])
    facts = run.dataset.splits[split]
    ((head, relation, _, *pairs),) = run.dataset.vocabulary.decode(
        facts[facts.widths.clamp(max=1).argmax()[None]]
    )
    words = [
        "kgzoo",
        "predict",
        str(run.path),
        "--head",
        head,
        "--relation",
        relation,
        "--tail",
        "?",
    ]
    for role, value in zip(pairs[::2], pairs[1::2], strict=True):
        words += "--qualifier", f"{role}={value}"
    return shlex.join(words if split == "test" else [*words, "--include-known"])
