"""NetworkX graphs, and the files that NetworkX reads."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree.ElementTree import ParseError

import networkx as nx
import pandas as pd

from kgzoo import KgzooError, Reader, Statements, read_bytes
from kgzoo_readers.annotations import with_annotations
from kgzoo_readers.column_names import RELATIONS, TYPE_WORDS, plain
from kgzoo_readers.fact_tables import table_statements
from kgzoo_readers.tables import frame_grid

_SIGNS_OF_DAMAGE = nx.NetworkXError, ParseError, ValueError, LookupError, TypeError, AttributeError


def edge_table(graph: Any) -> pd.DataFrame:
    """A row for each edge, with its attributes. An undirected edge holds in both directions."""
    if not isinstance(graph, nx.Graph):
        raise KgzooError(f"expected a NetworkX graph, not {str(graph)[:60]!r}")
    graph = graph if graph.is_directed() else graph.to_directed(as_view=True)
    edges = list(graph.edges(data=True, **({"keys": True} if graph.is_multigraph() else {})))
    table = pd.DataFrame([_scalars(edge[-1]) for edge in edges], range(len(edges)), dtype=object)
    table = table.drop(columns=["id", "head", "tail"], errors="ignore")
    keys = [edge[2] for edge in edges] if graph.is_multigraph() else []
    # A multigraph's keys are often its relations, but in a file they are the edges' ids.
    are_relations = all(isinstance(x, str) and not x.isdecimal() for x in keys)
    are_relations &= len(set(keys)) < len(keys) or "from_file" not in graph.graph
    if keys and are_relations and set(RELATIONS).isdisjoint(plain(str(x)) for x in table.columns):
        table["relation"] = keys
    attributes = {node: _attributes(own) for node, own in graph.nodes(data=True)}
    for place, end in enumerate(["head", "tail"]):
        table[end] = [str(edge[place]) for edge in edges]
        for what in "name", "type":
            if any(what in own for own in attributes.values()):
                table[f"{end}_{what}"] = [attributes[edge[place]].get(what) for edge in edges]
    return table


def _scalars(attributes: dict[Any, Any]) -> dict[Any, Any]:
    return {key: value for key, value in attributes.items() if pd.api.types.is_scalar(value)}


def _attributes(node: dict[Any, Any]) -> dict[str, str]:
    own = {plain(str(key)): value for key, value in node.items()}
    found = {}
    for what, keys in ("name", ("name", "label", "title")), ("type", (*TYPE_WORDS, "nodetype")):
        if (value := next((own[key] for key in keys if key in own), None)) is not None:
            is_list = isinstance(value, list | tuple | set)
            found[what] = "|".join(sorted(map(str, value))) if is_list else str(value)
    return found


def graph_statements(reader: Reader, graph: Any, path: Path) -> Statements:
    graph.graph["from_file"] = True
    grid = frame_grid(edge_table(graph), str(path))
    return with_annotations(table_statements(grid, reader.options.columns, reader.columns))


class _GraphFile(Reader):
    @abstractmethod
    def parse(self, file: BinaryIO) -> Any: ...

    def read(self, path: Path) -> Statements:
        try:
            graph = self.parse(read_bytes(path))
        except (*_SIGNS_OF_DAMAGE, RecursionError) as error:
            raise KgzooError(
                f"{path}: not a readable {type(self).__name__} file: {error}"
            ) from None
        return graph_statements(self, graph, path)


class GraphMl(_GraphFile):
    def parse(self, file: BinaryIO) -> Any:
        return nx.read_graphml(file)


class Gexf(_GraphFile):
    def parse(self, file: BinaryIO) -> Any:
        return nx.read_gexf(file)


class Gml(_GraphFile):
    def parse(self, file: BinaryIO) -> Any:
        return nx.parse_gml(file.read().decode(self.options.encoding or "utf-8-sig"), label="id")
