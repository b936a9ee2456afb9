"""`kgzoo train`."""

import shlex
from pathlib import Path
from typing import Any

import click

import kgzoo
from kgzoo_cli.flags import TrainingCommand, device_flag
from kgzoo_cli.output import echo_evaluation, printable


@click.command(cls=TrainingCommand)
@click.option(
    "--data",
    metavar="SOURCE",
    help="A file, or a folder of train/valid/test files.  [default: a synthetic demo graph]",
)
@click.option("--out", metavar="RUN", help="Folder for the run.  [default: a new one under runs/]")
@click.option("--overwrite", is_flag=True, help="Replace the run at --out.")
@click.option("--config", metavar="FILE", help="TOML file of options; flags override it.")
@device_flag
def train(data: str | None, out: str | None, **options: Any) -> None:
    """Train a model, save it and print its head and tail metrics."""
    if data == "":  # an unset shell variable, which must not mean the current folder
        raise kgzoo.KgzooError("--data is empty; name a file or folder")
    name = "demo" if data is None else Path(data).absolute().stem.strip(".") or "run"
    run = kgzoo.train(data, out=out or kgzoo.free_name(Path("runs", name)), **options)
    click.echo(f"Saved the weights of epoch {run.history.kept_epoch} at {run.path}\n", err=True)

    held_out = [split for split in ("test", "valid") if split in run.dataset.splits]
    if held_out:
        echo_evaluation(run.evaluate(split=held_out[0], slots=("head", "tail")))
    else:
        click.echo("No test or validation facts, so no metrics.")
    click.echo(f"\nTry:\n  {printable(_example(run, [*held_out, 'train'][0]))}")


def _example(run: "kgzoo.Run", split: str) -> str:
    """A `predict` command for the tail of one fact, a qualified one if there is any."""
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
