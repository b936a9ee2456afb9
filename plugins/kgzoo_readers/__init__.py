"""Readers of delimited text."""

from dataclasses import dataclass

from kgzoo import Component, hookimpl, option


@dataclass(frozen=True)
class TextOptions:
    encoding: str = option("utf-8", "Encoding of the text files, such as utf-16 or cp1252.")


@hookimpl
def kgzoo_components() -> list[Component]:
    return [
        Component(
            "reader",
            "statements",
            "Lines of head, relation, tail, then a role and a value for each qualifier.",
            "kgzoo_readers.layouts:Statements",
            TextOptions,
        ),
        Component(
            "reader",
            "tuples",
            "Lines of a relation and two or more entities, as in JF17K.",
            "kgzoo_readers.layouts:Tuples",
            TextOptions,
        ),
    ]
