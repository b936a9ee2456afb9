"""`kgzoo data`."""

import math
from typing import Any

import click

import kgzoo
from kgzoo_cli.flags import (
    ReadingCommand,
    json_flag,
    names_flag,
    overwrite_flag,
    shared_flag,
    types_flag,
)
from kgzoo_cli.output import echo_json, echo_table

_ARITIES_SHOWN = 6
_AGAINST_TRAIN = {
    "entities that train lacks": ("unseen", "entities"),
    "facts with such an entity": ("unseen", "facts"),
    "facts that train has": ("leakage", "facts"),
    "main triples that train has": ("leakage", "main_triples"),
    "main triples that it has reversed": ("leakage", "reversed_triples"),
    "facts that train gives away": ("leakage", "given_away"),
}


@click.group()
def data() -> None:
    """Look at data, or split it."""


@data.command(cls=ReadingCommand)
@click.argument("source", type=click.Path())
@click.option("--equal-labels", metavar="auto|same|different", help="For two domains, as in train.")
@names_flag
@types_flag
@json_flag
def stats(source: str, as_json: bool, **reader_options: Any) -> None:
    """Count entities, relations and facts, and what repeats or leaks among them."""
    dataset = kgzoo.load_data(source, **reader_options)
    _echo_stats(dataset.stats(), as_json, str(dataset.domains or ""))


@data.command(cls=ReadingCommand)
@click.argument("source", type=click.Path())
@click.option("--out", metavar="DIR", required=True, help="Folder for the three files.")
@shared_flag("valid", "Its share.")
@shared_flag("test", "Its share.")
@click.option(
    "--no-leak/--allow-leak",
    default=True,
    help="Keep facts that give each other away in one split.  [default: no-leak]",
)
@click.option("--seed", default=0, show_default=True)
@names_flag
@types_flag
@overwrite_flag
@json_flag
def split(source: str, out: str, as_json: bool, **options: Any) -> None:
    """Write train, valid and test files. Train keeps every entity and relation."""
    _echo_stats(kgzoo.split_data(source, out, **options), as_json)


@data.command(cls=ReadingCommand)
@click.argument("source", type=click.Path())
@click.option("--size", type=int, required=True, help="Entities drawn for each domain.")
@click.option(
    "--overlap", default=0.0, show_default=True, help="The fraction of them that is in both."
)
@click.option("--seed", default=0, show_default=True)
@click.option("--out", metavar="DIR", required=True, help="Folder for the five files.")
@overwrite_flag
@json_flag
def domains(source: str, out: str, as_json: bool, **options: Any) -> None:
    """Cut two domains out of one graph, and hold out the links between them."""
    counts = kgzoo.split_domains(source, out, **options)
    if as_json:
        echo_json(counts)
        return
    echo_table(
        ["file", "facts"], [(f"{name}.tsv", facts) for name, facts in counts["facts"].items()]
    )


def _echo_stats(counts: dict[str, Any], as_json: bool, domains: str = "") -> None:
    if as_json:
        echo_json(counts)
        return
    click.echo(f"{counts['entities']:,} entities, {counts['relations']:,} relations")
    if counts["named_entities"]:
        click.echo(f"{counts['named_entities']:,} entities have a name.")
    if counts["types"]:
        click.echo(f"{counts['typed_entities']:,} entities have any of {counts['types']:,} types.")
    if counts["weighted"]:
        click.echo("The facts have weights.")
    click.echo(domains and f"{domains}\n")
    splits = list(counts["facts"])
    arities = sorted({arity for own in counts["arities"].values() for arity in own}, key=int)
    lines = {"facts": counts["facts"]}
    for arity in arities[:_ARITIES_SHOWN]:
        lines[f"  of arity {arity}"] = {s: counts["arities"][s].get(arity, 0) for s in splits}
    if rest := arities[_ARITIES_SHOWN:]:
        lines[f"  of arity up to {rest[-1]}"] = {
            s: sum(counts["arities"][s].get(arity, 0) for arity in rest) for s in splits
        }
    if counts["false_facts"]:
        lines["false facts"] = {s: counts["false_facts"].get(s, 0) for s in splits}
    lines["duplicates"] = counts["duplicates"]
    if len(splits) > 1:
        for text, (part, key) in _AGAINST_TRAIN.items():
            lines[text] = {split: found[key] for split, found in counts[part].items()}
    rows = [[text, *(line.get(s, math.nan) for s in splits)] for text, line in lines.items()]
    echo_table(["", *splits], rows)
    for split, found in counts["leakage"].items():
        if share := found["given_away"] / counts["facts"][split]:
            click.echo(
                f"\nTrain gives away {share:.1%} of the {split} facts: it has them as they are, "
                "reversed, with other qualifiers, or under an inverse or duplicate relation."
            )
