"""Results as text."""

import json
import math
import os
import shlex
from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any
from unicodedata import category

import click

import kgzoo

if TYPE_CHECKING:
    import pandas as pd

    from kgzoo import Evaluation

_JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}\N{SOFT HYPHEN}"
# Columns that are too long for a table, and the lines that they give under their row.
_NOTES: dict[str, Callable[[Any], Iterable[str]]] = {
    "support": lambda reasons: map(kgzoo.reason_as_text, reasons),
    "reason": lambda text: [text],
    "correction": lambda text: [f"Likely correction: {text}."],
    "error": lambda text: [f"Error: {text}"],
}


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a label cannot drive the terminal."""
    if text.isprintable():
        return text
    return "".join(each if _is_harmless(each) else repr(each)[1:-1] for each in text)


def _is_harmless(character: str) -> bool:
    """Python calls no-break spaces and joiners unprintable, but they are part of ordinary text."""
    return character.isprintable() or category(character) == "Zs" or character in _JOINERS


def shell_command(words: Iterable[str]) -> str:
    """A line to paste into bash or zsh. It gives these words, and cannot drive the terminal."""
    return " ".join(map(_shell_word, words))


def _shell_word(word: str) -> str:
    if all(map(_is_harmless, word)):
        return shlex.quote(word)
    escaped = (
        x if x.isprintable() and x not in "'\\" else "".join(f"\\x{n:02x}" for n in os.fsencode(x))
        for x in word
    )
    return f"$'{''.join(escaped)}'"


def echo_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=1))


def echo_table(
    header: Sequence[str],
    rows: Iterable[Sequence[Any]],
    notes: Iterable[Sequence[str]] = (),
    with_header: bool = True,
) -> None:
    """Text goes to the left of its column and numbers to the right. Notes go under their rows."""
    body = list(rows)
    lines = [list(header), *([_cell(value) for value in row] for row in body)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = ["<" if isinstance(value, str) else ">" for value in (body or [header])[0]]
    aligned = (
        "  ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(line, sides, widths, strict=True)
        ).rstrip()
        for line in lines
    )
    noted = list(zip_longest(aligned, [(), *notes], fillvalue=""))[not with_header :]
    click.echo("\n".join("\n    ".join([line, *map(printable, own)]) for line, own in noted))


def echo_frame(frame: "pd.DataFrame", as_json: bool = False, with_header: bool = True) -> None:
    if as_json:
        echo_json(records(frame))
        return
    frame = kgzoo.qualifiers_as_text(frame)
    frame = frame.fillna(dict.fromkeys(frame.filter(regex="name$|^label$"), ""))
    columns = [name for name in _NOTES if name in frame]
    notes = [
        [line for name in columns if row[name] for line in _NOTES[name](row[name])]
        for row in records(frame[columns])
    ]
    frame = frame.drop(columns=columns)
    echo_table(list(frame.columns), frame.itertuples(index=False), notes, with_header)


def records(frame: "pd.DataFrame") -> list[dict[Any, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def deliver(table: "pd.DataFrame", out: str | None, overwrite: bool, as_json: bool) -> None:
    deliver_parts([table], out, overwrite, as_json)


def deliver_parts(
    parts: Iterable["pd.DataFrame"], out: str | None, overwrite: bool, as_json: bool
) -> None:
    """Prints each part of one table as it comes. A file is written when all have come."""
    kept, rows = [], 0
    for number, part in enumerate(parts):
        if out is not None:
            kept.append(part)
        if as_json and len(part):
            click.echo("[,"[rows > 0] + json.dumps(records(part), indent=1)[1:-2])
        elif not as_json and out is None:
            echo_frame(part, with_header=not number)
        rows += len(part)
    if as_json:
        click.echo("]" if rows else "[]")
    if out is not None:
        kgzoo.write_table(kept, out, overwrite=overwrite)


def explain_probability(meaning: str) -> None:
    click.echo(f"A probability is the chance {meaning}.", err=True)


def echo_evaluation(result: "Evaluation", by: Sequence[str] = ()) -> None:
    protocol = result.protocol
    click.echo(
        f"Ranks on the {protocol['split']} split of {printable(protocol['data'])}, among "
        f"{result.candidates_in_words}, under the {protocol['filter']!r} filter "
        f"({result.ranking_seconds:.1f} s)"
    )
    if protocol["trained_on"] != "train":
        click.echo(f"The model was trained on {protocol['trained_on']}.")
    if result.caveat:
        click.echo(result.caveat)
    tables = [result.metrics, *(getattr(result, f"by_{name}") for name in by)]
    if result.is_mixed:
        tables.insert(1, result.main_groups(result.by_leakage))
    for table in tables:
        click.echo()
        _echo_metrics(table)
    if result.classification:
        click.echo(f"\n{result.classification_in_words}")
    if result.control:
        click.echo("\nThe control, which counts relation slots and is not trained:\n")
        _echo_metrics(result.control.metrics)
    if result.roc_auc.keys() == {"intra"}:
        click.echo("\nNone of these facts is a link between the domains, so those are unmeasured.")
    if unseen := result.facts_with_unseen_entities:
        click.echo(f"\n{unseen:,} of these facts have an entity that training never saw.")


def _echo_metrics(table: "pd.DataFrame") -> None:
    echo_frame(table.assign(mr=table["mr"].round().astype(int)).reset_index())


def _cell(value: Any) -> str:
    if str(value) == "<NA>" and not isinstance(value, str):
        return ""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.3f}"
    return f"{value:,}" if isinstance(value, int) else printable(str(value))
