"""Likely facts, matches and duplicates as N-Triples."""

import logging

import pandas as pd
from pyoxigraph import Literal, NamedNode, RdfFormat, Triple, serialize

from kgzoo.errors import KgzooError

log = logging.getLogger("kgzoo")

_SAME_AS = "http://www.w3.org/2002/07/owl#sameAs"
_PAIRS = ["domain1", "domain2"], ["label", "other"]


def likely_triples(table: pd.DataFrame) -> bytes:
    """A triple has no room for a probability, so only rows above a half are stated."""
    pair = next((names for names in _PAIRS if set(names) <= set(table)), None)
    is_facts = {"head", "relation", "tail"} <= set(table)
    if (
        not {"probability", "reason"} <= set(table)
        or "correction" in table
        or not (pair or is_facts)
    ):
        raise KgzooError(".nt is for the links, matches and duplicates that have a probability")
    likely = table[table["probability"] > 0.5]
    if pair:
        rows = likely[pair].to_numpy()
        triples = [Triple(_iri(one), _iri(_SAME_AS), _iri(other)) for one, other in rows]
    else:
        rows = likely[["head", "relation", "tail"]].to_numpy()
        triples = [Triple(_iri(head), _iri(each), _object(tail)) for head, each, tail in rows]
    log.info("%d of the %d rows have a probability above a half.", len(likely), len(table))
    return serialize(triples, format=RdfFormat.N_TRIPLES) or b""


def _iri(label: str) -> NamedNode:
    try:
        return NamedNode(label)
    except ValueError:
        raise KgzooError(f"{label!r} is not an IRI, as .nt needs; write a table instead") from None


def _object(label: str) -> NamedNode | Literal:
    try:
        return NamedNode(label)
    except ValueError:
        return Literal(label)
