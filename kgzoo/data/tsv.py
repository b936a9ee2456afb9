"""Statements as the tab-separated text that the default reader gives back unchanged."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from kgzoo.data.reader import Statement
from kgzoo.data.reading import Reading
from kgzoo.errors import KgzooError

_LINES_TRIED = 100


def encode_tsv(statements: Iterable[Statement]) -> bytes:
    lines = ["\t".join(map(_cell, fact)) + "\n" for fact in statements]
    header = "" if _reads_whole(lines[:_LINES_TRIED]) else "head\trelation\ttail\n"
    return "".join([header, *lines]).encode()


def _reads_whole(lines: list[str]) -> bool:
    """A fact such as `source type target` near the top would be taken for a header."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "first.tsv")).write_text("".join(lines), "utf-8")
        try:
            return len(Reading({}).statements(path, may_be_empty=True)) == len(lines)
        except KgzooError:
            return False


def _cell(label: str) -> str:
    if "\t" in label or "\n" in label or "\r" in label:
        raise KgzooError(f"the label {label!r} has a tab or line break, which TSV cannot hold")
    return '"' + label.replace('"', '""') + '"' if label[0] == label[-1] == '"' else label
