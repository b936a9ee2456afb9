"""RDF graphs. A reifier's properties are the qualifiers of the triple that it reifies."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote
from xml.parsers import expat

from pyoxigraph import BlankNode, NamedNode, RdfFormat, Triple, parse

from kgzoo import (
    MAX_QUALIFIERS,
    KgzooError,
    Metadata,
    Reader,
    Rows,
    Statement,
    Statements,
    line_error,
    read_lines,
    uncompressed,
)
from kgzoo_readers.annotations import with_annotations

MAX_LINE = 2**24
MAX_NESTING = 64

_REIFIES = "http://www.w3.org/1999/02/22-rdf-syntax-ns#reifies"
# Stands for the data's folder, whose real address would make labels depend on where it lies.
_ROOT = "x-relative:/"
_RANDOM_ID = "[0-9a-f]{24,32}"
_TOKEN = re.compile(
    r"(?P<open><<\()|(?P<close>\)>>)|<<|<[^<>\s]*>|#[^\n]*|\\."
    r'|"""(?:[^"\\]++|\\.|"(?!""))*+(?:""")?|"(?:[^"\\\n]++|\\.)*+"?'
    r"|'''(?:[^'\\]++|\\.|'(?!''))*+(?:''')?|'(?:[^'\\\n]++|\\.)*+'?",
    re.DOTALL,
)
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}]')

Labelled = tuple[str, str, str]


class Turtle(Reader):
    syntax: ClassVar[RdfFormat] = RdfFormat.TURTLE

    def read(self, path: Path) -> Statements:
        text = "\n".join(read_lines(path, self.options.encoding, MAX_LINE, allow_nul=True))
        text = self._checked(path, text)
        address = quote(
            uncompressed(Path(os.path.relpath(path, self.root or path.parent))).as_posix()
        )
        scope = address if self.root else path.name.partition(".")[0]
        labels = _TermLabels(scope, text, scopes_named_nodes=self.root is not None)
        triples: dict[Labelled, None] = {}
        reified: dict[Labelled, Labelled] = {}
        try:
            parser = parse(text, self.syntax, base_iri=_ROOT + address)
            for subject, predicate, term, _ in parser:
                triple = labels[subject], labels[predicate], labels[term]
                triples[triple] = None
                if triple[1] == _REIFIES and isinstance(term, Triple):
                    reified[triple] = (
                        labels[term.subject],
                        labels[term.predicate],
                        labels[term.object],
                    )
        except SyntaxError as error:
            raise line_error(
                path, error.lineno or 1, error.msg.partition(": ")[2] or error.msg
            ) from None
        except MemoryError:
            raise KgzooError(f"{path}: a term is longer than the limit of 16 MiB") from None
        known = Metadata(prefixes={x: y.removeprefix(_ROOT) for x, y in parser.prefixes.items()})
        rows = Rows.of(_with_qualifiers(path, triples, reified))
        return with_annotations(Statements(rows, entities=known, relations=known))

    def _checked(self, path: Path, text: str) -> str:
        _check_nesting(path, text)
        return text


class NTriples(Turtle):
    syntax = RdfFormat.N_TRIPLES


class NQuads(Turtle):
    syntax = RdfFormat.N_QUADS


class Trig(Turtle):
    syntax = RdfFormat.TRIG


class N3(Turtle):
    syntax = RdfFormat.N3


class JsonLd(Turtle):
    syntax = RdfFormat.JSON_LD

    def _checked(self, path: Path, text: str) -> str:
        depth = 0
        for token in _JSON_TOKEN.finditer(text):
            depth += (token[0] in "[{") - (token[0] in "]}")
            if depth > MAX_NESTING:
                raise _too_deep(path, text, token.start(), "objects")
        return text


class RdfXml(Turtle):
    syntax = RdfFormat.RDF_XML

    def _checked(self, path: Path, text: str) -> str:
        """Expat refuses entities that expand without bound, which the RDF parser does not."""
        text = re.sub(r"\A\s*<\?xml[^>\n]*>", "", text)  # it names the encoding that is now undone
        try:
            expat.ParserCreate().Parse(text, True)
        except expat.ExpatError as error:
            raise line_error(
                path, error.lineno, f"not XML: {expat.ErrorString(error.code)}"
            ) from None
        if re.search(r"<!ENTITY[^>]*&[^#>]*&", text):
            raise KgzooError(f"{path}: an XML entity is built from several others")
        return text


class _TermLabels(dict[Any, str]):
    """An IRI as it is, and any other term as N-Triples writes it."""

    def __init__(self, scope: str, text: str, scopes_named_nodes: bool) -> None:
        """The splits of one graph share their named blank nodes, but two graphs do not."""
        self._scope, self._scopes_named_nodes, self._anonymous = scope, scopes_named_nodes, 0
        self._written = set(re.findall(f"_:({_RANDOM_ID})", text))

    def __missing__(self, term: Any) -> str:
        if isinstance(term, NamedNode):
            label = term.value.removeprefix(_ROOT) or "./"
        elif isinstance(term, Triple):
            label = f"<<( {self[term.subject]} {self[term.predicate]} {self[term.object]} )>>"
        elif isinstance(term, BlankNode) and self._is_anonymous(term.value):
            # The parser names these at random, but two readings must give the same facts.
            self._anonymous += 1
            label = f"_:{self._scope}#{self._anonymous}"
        elif isinstance(term, BlankNode) and self._scopes_named_nodes:
            label = f"_:{self._scope}/{term.value}"
        else:
            label = str(term)
        self[term] = label
        return label

    def _is_anonymous(self, name: str) -> bool:
        return name not in self._written and bool(re.fullmatch(_RANDOM_ID, name))


def _with_qualifiers(
    path: Path, triples: Iterable[Labelled], reified: dict[Labelled, Labelled]
) -> Iterator[Statement]:
    """A fact for each reifier that has properties, in place of the triples that said so."""
    reifiers = {reifier for reifier, _, _ in reified}
    qualifiers: dict[str, list[str]] = defaultdict(list)
    for triple in triples:
        if triple[0] in reifiers and triple not in reified:
            qualifiers[triple[0]] += triple[1:]
            if len(qualifiers[triple[0]]) > 2 * MAX_QUALIFIERS:
                cause = f"has more qualifiers than the limit of {MAX_QUALIFIERS}"
                raise KgzooError(f"{path}: the reifier {triple[0]} {cause}")
    qualified = {main for (reifier, _, _), main in reified.items() if reifier in qualifiers}
    for triple in triples:
        if triple[0] not in qualifiers:
            if triple not in qualified:
                yield triple
        elif triple in reified:
            yield *reified[triple], *qualifiers[triple[0]]


def _check_nesting(path: Path, text: str) -> None:
    """The parser's stack would overflow."""
    if text.count("<<(") <= MAX_NESTING:
        return
    depth = 0
    for token in _TOKEN.finditer(text):
        depth = max(0, depth + (token.lastgroup == "open") - (token.lastgroup == "close"))
        if depth > MAX_NESTING:
            raise _too_deep(path, text, token.start(), "triple terms")


def _too_deep(path: Path, text: str, place: int, what: str) -> KgzooError:
    line = text.count("\n", 0, place) + 1
    return line_error(path, line, f"{what} nest deeper than the limit of {MAX_NESTING}")
