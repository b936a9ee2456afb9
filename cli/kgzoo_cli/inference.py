"""The commands that ask a saved run: `predict`, `score`, `neighbours` and `estimate`."""

import sys
from collections.abc import Container, Iterator
from typing import TYPE_CHECKING, Any

import click

import kgzoo
from kgzoo_cli.flags import (
    ReadingCommand,
    among_flag,
    device_flag,
    json_flag,
    out_flag,
    overwrite_flag,
    run_argument,
)
from kgzoo_cli.output import deliver, deliver_parts, echo_frame, explain_probability
from kgzoo_cli.sources import open_run, other_graph_flags

if TYPE_CHECKING:
    import pandas as pd

_top_flag = click.option("--top", default=10, show_default=True, help="How many answers.")
_probabilities_flag = click.option(
    "--probabilities", is_flag=True, help="Add probabilities, calibrated on the validation facts."
)
_SLOTS = "head", "relation", "tail"
_PREDICT_OPTIONS = "top", "among", "type", "include_known", "probabilities", "explain"


@click.command(cls=ReadingCommand)
@run_argument
@click.option("--head", default="?", metavar="LABEL")
@click.option("--relation", default="?", metavar="LABEL")
@click.option("--tail", default="?", metavar="LABEL")
@click.option(
    "--qualifier",
    "qualifiers",
    multiple=True,
    metavar="ROLE=VALUE",
    help="May be repeated. In tuples a role is a position: 3, 4, ...",
)
@click.option(
    "--questions",
    metavar="FILE",
    help="In place of those: facts with one '?' each, or - for stdin.",
)
@click.option("--candidate", "listed", multiple=True, metavar="LABEL", help="Rank only these.")
@click.option("--candidates", metavar="FILE", help="Or those in a file.")
@click.option(
    "--type", multiple=True, metavar="TYPE", help="Only entities of this type. May be repeated."
)
@other_graph_flags
@_top_flag
@among_flag
@click.option("--include-known", is_flag=True, help="Also list facts that the run was given.")
@_probabilities_flag
@click.option("--explain", is_flag=True, help="Show the training facts that support each answer.")
@out_flag
@overwrite_flag
@device_flag
@json_flag
def predict(
    run: str,
    qualifiers: tuple[str, ...],
    questions: str | None,
    listed: tuple[str, ...],
    candidates: str | None,
    out: str | None,
    overwrite: bool,
    device: str,
    as_json: bool,
    **options: Any,
) -> None:
    """List the best answers for the one slot that is '?' or left out."""
    slots = [options.pop(slot) for slot in _SLOTS]
    if questions is not None and (qualifiers or set(slots) != {"?"}):
        raise kgzoo.KgzooError("give either --questions, or --head, --relation and --tail")
    if listed and candidates is not None:
        raise kgzoo.KgzooError("give either --candidate or --candidates")
    asked = {name: options.pop(name) for name in _PREDICT_OPTIONS}
    asked["candidates"] = listed or candidates
    loaded = open_run(run, options, device=device)
    if asked["probabilities"]:
        explain_probability(
            "that this is the answer, if the question has one that the run was not given"
        )
    if questions is not None:
        source = sys.stdin.buffer if questions == "-" else questions
        parts = loaded.predict_stream(source, **asked, **options)
    else:
        pairs = [_role_and_value(text, loaded.dataset.vocabulary.roles) for text in qualifiers]
        parts = iter([loaded.predict(slots[0], slots[1], slots[2], pairs, **asked)])
    rows = failed = 0

    def shown() -> Iterator["pd.DataFrame"]:
        nonlocal rows, failed
        for part in parts:
            rows, failed = (
                rows + len(part),
                failed + (part["error"].count() if "error" in part else 0),
            )
            yield part if as_json or asked["include_known"] else part.drop(columns="known")

    deliver_parts(shown(), out, overwrite, as_json)
    if not rows:
        click.echo("Every candidate completes a known fact; see --include-known.", err=True)
    if failed:
        raise kgzoo.KgzooError(f"{failed:,} of the questions could not be answered")


@click.command(cls=ReadingCommand)
@run_argument
@click.argument("file", type=click.Path(), required=False)
@click.option("--least", type=int, metavar="N", help="Only the N least plausible, worst first.")
@other_graph_flags
@_probabilities_flag
@out_flag
@overwrite_flag
@device_flag
@json_flag
def score(
    run: str,
    file: str | None,
    out: str | None,
    overwrite: bool,
    device: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Score each fact in FILE, or in the run's own graph; higher is more plausible."""
    scored = open_run(run, options, device=device).score(file, **options)
    if options["probabilities"]:
        explain_probability(
            "that the fact is true, among as many true facts as randomly altered ones"
        )
    if options["least"] and file is None:
        click.echo(
            "A model scores the facts that it has learned highly; audit finds errors.", err=True
        )
    if not as_json and out is None:
        shown = (
            "score",
            "plausibility",
            "probability",
            "split",
            *_SLOTS,
            "qualifiers",
            "qualifier_names",
        )
        scored = scored[[x for name in shown for x in (name, f"{name}_name") if x in scored]]
    deliver(scored, out, overwrite, as_json)


@click.command()
@run_argument
@click.argument("label")
@_top_flag
@among_flag
@device_flag
@json_flag
def neighbours(run: str, label: str, device: str, as_json: bool, **options: Any) -> None:
    """List the entities nearest to LABEL, in the model's own geometry."""
    echo_frame(kgzoo.load(run, device=device).neighbours(label, **options), as_json)


@click.command()
@run_argument
@click.argument("attribute", required=False)
@out_flag
@overwrite_flag
@device_flag
@json_flag
def estimate(
    run: str, attribute: str | None, out: str | None, overwrite: bool, device: str, as_json: bool
) -> None:
    """Estimate each entity's value of ATTRIBUTE, or list the error for each attribute."""
    deliver(kgzoo.load(run, device=device).estimate(attribute), out, overwrite, as_json)


def _role_and_value(text: str, roles: Container[str]) -> tuple[str, str]:
    """Either side may hold an equals sign, so the cut is the first that leaves a known role."""
    cuts = [(text[:index], text[index + 1 :]) for index, each in enumerate(text) if each == "="]
    if not cuts:
        raise kgzoo.KgzooError(
            f"--qualifier takes ROLE=VALUE, not {text!r}; in tuples, write 3={text}"
        )
    return next((cut for cut in cuts if cut[0] in roles), cuts[0])
