"""`kgzoo train`."""

import shlex
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import click

import kgzoo
from kgzoo_cli.flags import TrainingCommand, device_flag, overwrite_flag
from kgzoo_cli.output import echo_evaluation, printable

_GRAPH_FLAGS = "domain1", "domain2", "alignment"


@click.command(cls=TrainingCommand)
@click.option(
    "--data",
    metavar="SOURCE",
    help="A file, a folder of train/valid/test files or of two domains, or a dataset's name.  "
    "[default: a synthetic demo graph]",
)
@click.option("--domain1", metavar="FILE", help="In place of --data: the first of two graphs.")
@click.option("--domain2", metavar="FILE", help="The second graph, with the same relations.")
@click.option("--alignment", metavar="FILE", help="Pairs of labels that are one entity in the two.")
@click.option("--out", metavar="RUN", help="Folder for the run.  [default: a new one under runs/]")
@overwrite_flag
@click.option("--resume", is_flag=True, help="Take up the training at --out from its checkpoint.")
@click.option(
    "--continue", "continue_from", metavar="RUN", help="Add --data to this run, and train it on."
)
@click.option("--config", metavar="FILE", help="TOML file of options; flags override it.")
@device_flag
def train(data: str | None, out: str | None, **options: Any) -> None:
    """Train a model, save it and print its head and tail metrics."""
    graphs = {name: path for name in _GRAPH_FLAGS if (path := options.pop(name)) is not None}
    if graphs and (data is not None or not graphs.keys() >= {"domain1", "domain2"}):
        raise kgzoo.KgzooError("give either --data, or both --domain1 and --domain2")
    source = graphs.get("domain1", data)
    name = "demo" if source is None else Path(source).absolute().stem.strip(".") or "run"
    name = name.replace(":", "-")  # as in pykeen:nations, which Windows cannot have in a path
    run = _train(graphs or data, out, Path("runs", name), options)
    place = printable(str(run.path))
    click.echo(f"Saved the weights of epoch {run.history.kept_epoch} at {place}\n", err=True)

    if split := run.dataset.measured_split:
        echo_evaluation(run.evaluate(split=split, slots=("head", "tail")))
    else:
        click.echo("No test or validation facts, so no metrics.")
    click.echo(f"\nTry:\n  {printable(_example(run, split or 'train'))}")


def _train(data: Any, out: str | None, usual: Path, options: dict[str, Any]) -> "kgzoo.Run":
    taken = list(takewhile(Path.exists, kgzoo.numbered_names(usual)))
    free = islice(kgzoo.numbered_names(usual), len(taken), None)
    folder = Path(out) if out else taken[-1] if options["resume"] and taken else next(free)
    while True:
        try:
            return kgzoo.train(data, out=folder, **options)
        except kgzoo.FolderInUse:
            if out or options["resume"]:
                raise
            folder = kgzoo.free_name(next(free))  # another training began at the same moment
        except KeyboardInterrupt:
            if (folder / "unfinished").exists():
                command = shlex.join(["kgzoo", "train", "--resume", "--out", str(folder)])
                click.echo(f"\nTo go on from the last checkpoint: {printable(command)}", err=True)
            raise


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
    is_news = split == "test" and split not in run.dataset.held_out
    return shlex.join(words if is_news else [*words, "--include-known"])
