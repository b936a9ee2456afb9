"""Statements as the tab-separated text that the default reader gives back unchanged."""

from collections.abc import Iterable

from kgzoo.data.reader import Statement
from kgzoo.errors import KgzooError


def encode_tsv(statements: Iterable[Statement]) -> bytes:
    return "".join("\t".join(map(_cell, fact)) + "\n" for fact in statements).encode()


def _cell(label: str) -> str:
    if "\t" in label or "\n" in label or "\r" in label:
        raise KgzooError(f"the label {label!r} has a tab or line break, which TSV cannot hold")
    return '"' + label.replace('"', '""') + '"' if label[0] == label[-1] == '"' else label
