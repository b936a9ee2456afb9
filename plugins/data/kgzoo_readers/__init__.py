"""Readers of tables, JSON, RDF and graph files."""

from dataclasses import dataclass
from typing import Literal

from kgzoo import Component, hookimpl, option

WORKBOOKS = ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"


@dataclass(frozen=True)
class TextOptions:
    encoding: str | None = option(
        None, "Encoding of text files that are not UTF-8 or UTF-16, such as cp1252."
    )


@dataclass(frozen=True)
class ColumnOptions(TextOptions):
    columns: str | None = option(
        None,
        "What columns mean: the names of HEAD,RELATION,TAIL; pairs such as weight=score,ignore=id; "
        "or without a header each one's meaning, such as head,tail,relation.",
    )


@dataclass(frozen=True)
class TableOptions(ColumnOptions):
    sheet: str | None = option(None, "The sheet to read in a workbook with several, or all.")
    delimiter: str | None = option(None, "What separates cells: a character, tab or space.")
    quoting: Literal["auto", "csv", "none"] = option(
        "auto", "Under csv a quoted cell may span lines, and under none a quote is always text."
    )


@hookimpl
def kgzoo_components() -> list[Component]:
    def reader(name: str, summary: str, target: str, options: type, *extensions: str) -> Component:
        target = f"kgzoo_readers.{target}"
        return Component("reader", name, summary, target, options, extensions=extensions)

    return [
        reader(
            "statements",
            "Rows of head, relation and tail, then role-value pairs or named columns.",
            "tables:FactTables",
            TableOptions,
            *(".csv", ".tsv", "*"),
        ),
        reader(
            "tuples",
            "Rows of a relation and two or more entities, as in JF17K.",
            "tables:Tuples",
            TableOptions,
        ),
        reader(
            "xlsx",
            "Statements in an Excel or OpenDocument sheet.",
            "tables:Xlsx",
            TableOptions,
            *WORKBOOKS,
        ),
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
        reader("sif", "Cytoscape's interaction format.", "tables:Sif", TableOptions, ".sif"),
        reader("graphml", "GraphML.", "graphs:GraphMl", ColumnOptions, ".graphml"),
        reader("gexf", "Gephi's GEXF.", "graphs:Gexf", ColumnOptions, ".gexf"),
        reader("gml", "The Graph Modelling Language.", "graphs:Gml", ColumnOptions, ".gml"),
        *(
            reader(name, f"RDF as {title}.", f"rdf:{target}", TextOptions, *extensions)
            for name, title, target, *extensions in [
                ("ntriples", "N-Triples", "NTriples", ".nt"),
                ("nquads", "N-Quads", "NQuads", ".nq"),
                ("turtle", "Turtle", "Turtle", ".ttl"),
                ("trig", "TriG", "Trig", ".trig"),
                ("n3", "Notation3", "N3", ".n3"),
                ("rdfxml", "RDF/XML", "RdfXml", ".rdf", ".owl", ".xml"),
                ("jsonld", "JSON-LD", "JsonLd", ".jsonld"),
            ]
        ),
        Component("source", "networkx", "NetworkX graphs.", "kgzoo_readers.graphs:edge_table"),
    ]
