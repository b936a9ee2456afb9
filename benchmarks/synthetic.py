"""Random graphs of a given shape, and their files, for timing."""

import json
from dataclasses import replace

import pandas as pd
import torch

import kgzoo
from kgzoo.data.vocabulary import Vocabulary


def random_graph(entities, facts, relations=100, qualifiers=0, hubs=False, test=1000):
    """A fact has up to `qualifiers`. With `hubs`, half of the mentions go to 0.1% of entities."""
    generator = torch.Generator().manual_seed(0)

    def draw(population, *shape, skew=1):
        shares = torch.rand(shape, generator=generator, dtype=torch.float64)
        return (shares**skew * population).long()

    def table(count):
        skew, widths = 10 if hubs else 1, draw(qualifiers + 1, count)
        head, tail = draw(entities, 2, count, skew=skew)
        total = int(widths.sum())
        pairs = torch.stack([draw(roles, total), draw(entities, total, skew=skew)], 1)
        triples = torch.stack([head, draw(relations, count), tail], 1)
        return kgzoo.FactTable.sorting_qualifiers(triples, pairs, widths)

    roles = 2 * qualifiers
    sizes = {"entities": entities, "relations": relations, "roles": roles}
    names = {sort: [f"{sort[:3]}{n}" for n in range(size)] for sort, size in sizes.items()}
    splits = {"train": table(facts), "test": table(test)}
    return kgzoo.Dataset("synthetic", Vocabulary.from_names(names), splits)


def as_two_domains(graph):
    """Its main triples, moved so that the even and the odd entities are a graph each.

    One entity in 21 is in both.
    """
    head, relation, tail = graph.splits["train"].triples.T
    triples = torch.stack(
        [head, relation, tail.where(tail % 21 == 0, tail - tail % 2 + head % 2)], 1
    )
    entities, relations, _ = graph.vocabulary.names().values()
    ids, splits = (
        torch.arange(len(entities)),
        {"train": triples, "test": graph.splits["test"].triples},
    )
    data = kgzoo.Dataset.from_ids(graph.name, entities, relations, splits)
    return replace(data, domains=kgzoo.Domains((1 + ids % 2).where(ids % 21 > 0, 3)))


def write_facts(graph, facts, path):
    """In the format of the path's extension. `.txt` gets tuples, and RDF only the main triples."""
    rows = list(graph.vocabulary.decode(facts))
    if path.suffix in _LINES:
        path.write_text("".join(map(_LINES[path.suffix], rows)))
        return
    frame = pd.DataFrame(rows)
    further = [f"{name}{n}" for n in range(frame.shape[1] // 2 - 1) for name in ("role", "value")]
    frame.columns = ["head", "relation", "tail", *further]
    {".csv": frame.to_csv, ".parquet": frame.to_parquet, ".xlsx": frame.to_excel}[path.suffix](
        path, index=False
    )


def _as_json(row):
    head, relation, tail, *pairs = row
    qualifiers = dict(zip(pairs[::2], pairs[1::2], strict=True))
    return json.dumps({f"{relation}_h": head, f"{relation}_t": tail, **qualifiers}) + "\n"


def _as_rdf(row):
    return "<x:{}> <x:{}> <x:{}> .\n".format(*row)


_LINES = {
    ".tsv": lambda row: "\t".join(row) + "\n",
    ".txt": lambda row: "\t".join([row[1], *row[::2]]) + "\n",
    ".jsonl": _as_json,
    ".nt": _as_rdf,
    ".ttl": _as_rdf,
}
