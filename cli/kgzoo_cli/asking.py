"""The commands that ask a saved run: `evaluate`, `predict` and `score`."""

from collections.abc import Container
from typing import Any

import click

import kgzoo
from kgzoo_cli.flags import ReadingCommand, device_flag, json_flag, run_argument
from kgzoo_cli.output import echo_evaluation, echo_frame, echo_json


@click.command(cls=ReadingCommand)
@run_argument
@click.option("--data", metavar="SOURCE", help="Other facts to rank.  [default: the run's own]")
@click.option("--split", type=click.Choice(kgzoo.SPLITS), default="test", show_default=True)
@click.option("--slots", default=",".join(kgzoo.SLOTS), show_default=True, help="Slots to rank.")
@click.option(
    "--filter",
    type=click.Choice(kgzoo.FILTERS),
    default="fact",
    show_default=True,
    help="Leave out rivals that complete a known fact, a known main triple, or none.",
)
@click.option(
    "--by", type=click.Choice(["arity", "relation"]), multiple=True, help="Add a breakdown."
)
@click.option(
    "--control/--no-control",
    default=True,
    help="On two domains: also rank by counting.  [default: yes]",
)
@click.option(
    "--memory-mb", default=kgzoo.DEFAULT_MEMORY_MB, show_default=True, help="Memory for scores."
)
@device_flag
@json_flag
def evaluate(run: str, by: tuple[str, ...], device: str, as_json: bool, **options: Any) -> None:
    """Rank the answers of a split among their rivals."""
    result = kgzoo.load(run, device=device).evaluate(**options)
    if as_json:
        echo_json(result.to_dict())
    else:
        echo_evaluation(result, by)


@click.command()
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
@click.option("--top", default=10, show_default=True, help="How many answers.")
@click.option(
    "--among",
    type=click.Choice(kgzoo.AMONG),
    default="all",
    show_default=True,
    help="On two domains: the answers' graph; other is the one that the question is not in.",
)
@click.option("--include-known", is_flag=True, help="Also list training and validation facts.")
@device_flag
@json_flag
def predict(
    run: str, qualifiers: tuple[str, ...], device: str, as_json: bool, **question: Any
) -> None:
    """List the best answers for the one slot that is '?' or left out."""
    loaded = kgzoo.load(run, device=device)
    pairs = [_role_and_value(text, loaded.dataset.vocabulary.roles) for text in qualifiers]
    answers = loaded.predict(qualifiers=pairs, **question)
    shown = answers if as_json or question["include_known"] else answers.drop(columns="known")
    echo_frame(shown, as_json)


@click.command(cls=ReadingCommand)
@run_argument
@click.argument("file", type=click.Path())
@device_flag
@json_flag
def score(run: str, file: str, device: str, as_json: bool, **reader_options: Any) -> None:
    """Score each fact in FILE; higher is more plausible."""
    scored = kgzoo.load(run, device=device).score(file, **reader_options)
    if as_json:
        echo_frame(scored, as_json)
    else:
        qualifiers = [", ".join(map("=".join, pairs)) for pairs in scored["qualifiers"]]
        echo_frame(scored[["score", "head", "relation", "tail"]].assign(qualifiers=qualifiers))


def _role_and_value(text: str, roles: Container[str]) -> tuple[str, str]:
    """Either side may hold an equals sign, so the cut is the first that leaves a known role."""
    cuts = [(text[:index], text[index + 1 :]) for index, each in enumerate(text) if each == "="]
    if not cuts:
        raise kgzoo.KgzooError(
            f"--qualifier takes ROLE=VALUE, not {text!r}; in tuples, write 3={text}"
        )
    return next((cut for cut in cuts if cut[0] in roles), cuts[0])
