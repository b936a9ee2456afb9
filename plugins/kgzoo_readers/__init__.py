"""Readers of tables, JSON and RDF."""

from dataclasses import dataclass

from kgzoo import Component, hookimpl, option


@dataclass(frozen=True)
class TextOptions:
    encoding: str | None = option(
        None, "Encoding of text files that are not UTF-8 or UTF-16, such as cp1252."
    )


@dataclass(frozen=True)
class ColumnOptions(TextOptions):
    columns: str | None = option(
        None, "The columns or keys of head, relation and tail, with commas between them."
    )


@dataclass(frozen=True)
class TableOptions(ColumnOptions):
    sheet: str | None = option(None, "The sheet to read, in a workbook with several.")


@hookimpl
def kgzoo_components() -> list[Component]:
    def reader(name: str, summary: str, target: str, options: type, *extensions: str) -> Component:
        target = f"kgzoo_readers.{target}"
        return Component("reader", name, summary, target, options, extensions=extensions)

    return [
        reader(
            "statements",
            "Rows of head, relation and tail, then role-value pairs or named columns.",
            "tables:Statements",
            TableOptions,
            *(".csv", ".tsv", "*"),
        ),
        reader(
            "tuples",
            "Rows of a relation and two or more entities, as in JF17K.",
            "tables:Tuples",
            TableOptions,
        ),
        reader("xlsx", "Statements in an Excel sheet.", "tables:Xlsx", TableOptions, ".xlsx"),
        reader(
            "parquet", "Statements in a Parquet file.", "tables:Parquet", TableOptions, ".parquet"
        ),
        reader(
            "json",
            "Role-value records, as NaLP's and HINGE's, or Wikidata entities.",
            "records:Json",
            ColumnOptions,
            *(".json", ".jsonl", ".ndjson"),
        ),
        reader(
            "ntriples",
            "N-Triples, with reifiers as qualifiers.",
            "rdf:NTriples",
            TextOptions,
            ".nt",
        ),
        reader(
            "turtle", "Turtle, with annotations as qualifiers.", "rdf:Turtle", TextOptions, ".ttl"
        ),
    ]
