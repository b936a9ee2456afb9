"""Names and types that a graph states as facts, such as `rdfs:label` and `rdf:type`."""

import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from kgzoo import Metadata, Statements

_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_SKOS = "http://www.w3.org/2004/02/skos/core#"
# Of several names, that of the earliest relation here is taken.
_RELATIONS = {
    "names": [
        *(f"{_RDFS}label", "rdfs:label", f"{_SKOS}prefLabel", "skos:prefLabel"),
        *("http://schema.org/name", "https://schema.org/name", "schema:name"),
        *("http://xmlns.com/foaf/0.1/name", "foaf:name"),
    ],
    "descriptions": [
        *(f"{_RDFS}comment", "rdfs:comment", f"{_SKOS}definition", "skos:definition"),
        *("http://schema.org/description", "https://schema.org/description", "schema:description"),
    ],
    "types": [
        f"{_RDF}type",
        "rdf:type",
        "P31",
        "wdt:P31",
        "http://www.wikidata.org/prop/direct/P31",
    ],
}
_MEANINGS = {
    spelling: (what, turn)
    for what, relations in _RELATIONS.items()
    for turn, relation in enumerate(relations)
    for spelling in (relation, f"<{relation}>")
}
_LITERAL = re.compile(r'(".*")(?:@([\w-]+)|\^\^\S+)?', re.DOTALL)
_LANGUAGES = "en", "mul", ""


def language_turn(language: str) -> int:
    """English comes first, then text in no one language, then any other."""
    main = language.lower().partition("-")[0]
    return _LANGUAGES.index(main) if main in _LANGUAGES else len(_LANGUAGES)


def with_annotations(statements: Statements) -> Statements:
    """Those facts stay facts."""
    rows, texts = statements.rows, statements.rows.texts
    codes = [code for code in pd.unique(rows.column(1)).tolist() if texts[code] in _MEANINGS]
    if not codes:
        return statements
    starts = rows.starts[np.isin(rows.column(1), codes) & ~statements.false_rows]
    found, turns = Metadata(), dict[tuple[str, str], tuple[int, int]]()
    triples = pd.DataFrame(rows.codes[starts[:, None] + np.arange(3)]).drop_duplicates()
    for head, relation, tail in zip(*triples.to_numpy().T.tolist(), strict=True):
        label, (what, turn) = texts[head], _MEANINGS[texts[relation]]
        if what == "types":
            found.types.setdefault(label, []).append(texts[tail])
            continue
        text, language = _literal(texts[tail])
        own = language_turn(language), turn
        if text and ((what, label) not in turns or own < turns[what, label]):
            turns[what, label], getattr(found, what)[label] = own, text
    of_relations = replace(found, types={})
    return replace(
        statements,
        entities=found | statements.entities,
        relations=of_relations | statements.relations,
    )


def _literal(label: str) -> tuple[str, str]:
    """Its text and its language."""
    if not (parts := _LITERAL.fullmatch(label)):
        return label, ""
    try:
        text = json.loads(parts[1], strict=False)
    except ValueError:
        text = parts[1][1:-1]
    return " ".join(text.encode(errors="replace").decode().split()), parts[2] or ""
