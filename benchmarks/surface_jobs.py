"""The graphs and jobs of the surface benchmark. Jobs follow the installed components."""

from dataclasses import dataclass

import kgzoo
from synthetic import as_two_domains, random_graph

DIM, BATCH, NEGATIVES = 64, 1024, 16
_USUAL = {"entities": 30_000, "facts": 30_000, "test": 1000}
GRAPHS = {
    "small": {"entities": 200, "facts": 3000, "relations": 20, "test": 300},
    "usual": _USUAL,
    "high-arity": _USUAL | {"qualifiers": 12, "facts": 10_000, "test": 40},
    "many-relations": _USUAL | {"relations": 5000},
    "hubs": _USUAL | {"hubs": True},
    "tenfold": _USUAL | {"entities": 300_000, "facts": 300_000},
}
# One epoch's own work, with no validation around it.
EPOCH = {"dim": DIM, "epochs": 1, "valid_size": 0, "warm_start": 0}
# What PyKEEN and TorchKGE can do too: the same negatives, for heads and tails only.
PER_FACT = {"sampler": "uniform", "negatives": NEGATIVES, "relation_weight": 0, "batch_size": BATCH}
_FILES = {
    "statements": (".tsv", ".csv"),
    "tuples": (".txt",),
    "json": (".jsonl",),
    "ntriples": (".nt",),
    "turtle": (".ttl",),
    "parquet": (".parquet",),
    "xlsx": (".xlsx",),
}


@dataclass(frozen=True)
class Job:
    graph: str
    task: str
    name: str
    options: dict
    """The run's settings, or for reading the format."""
    detail: str = ""
    """The slots to rank, a file's extension, or "two graphs"."""

    def data(self):
        graph = random_graph(**GRAPHS[self.graph])
        is_for_two = "regularizer" in self.options or self.options.get("reranker") == "diffusion"
        return as_two_domains(graph) if is_for_two or self.detail == "two graphs" else graph


def jobs(graph):
    is_qualified = "qualifiers" in GRAPHS[graph]
    models = dict(_models(is_qualified))
    for name, options in models.items():
        yield Job(graph, "train", name, options)
    if not is_qualified:
        for name, options in _trainings():
            yield Job(graph, "train", name, options)
    for name, options in models.items():
        for slots in ["head,tail", "relation"] + ["qualifier"] * is_qualified:
            yield Job(graph, "rank", f"{name}, {slots}", options, slots)
        yield Job(graph, "predict", name, options)
    for command in "links", "audit", "duplicates":
        yield Job(graph, command, "one graph", {"scorer": "hyper2"})
    for command in "links", "matches":
        yield Job(graph, command, "two graphs", {}, "two graphs")
    for ending in ".npz", ".parquet", ".tsv":
        yield Job(graph, "export", ending, {"scorer": "hyper2"}, ending)
    for reader, endings in _FILES.items():
        for ending in endings:
            yield Job(graph, "read", f"{reader} {ending}", {"format": reader}, ending)


def _names(kind):
    return [each.name for each in kgzoo.components(kind)]


def _models(is_qualified):
    for each in kgzoo.components("scorer"):
        if each.load().reads_qualifiers or not is_qualified:
            yield each.name, {"scorer": each.name, "reranker": "none"}
    for name in _names("aggregator") * is_qualified:
        for combine in "add", "concat":
            yield f"hyper2 {name} {combine}", {"aggregator": name, "combine": combine}
    for name in _names("reranker"):
        scorer = "profile" if name == "diffusion" else "roles"
        yield f"{scorer} + {name}", {"scorer": scorer, "reranker": name}


def _trainings():
    for name in _names("scorer"):
        yield f"{name}, per fact", {"scorer": name, "reranker": "none"} | PER_FACT
    usual = {"scorer": "distmult"} | PER_FACT
    for name in _names("sampler"):
        negatives = None if name == "all" else NEGATIVES
        yield f"sampler {name}", usual | {"sampler": name, "negatives": negatives}
    yield "sampler shared, in groups", usual | {"sampler": "shared", "group_size": NEGATIVES}
    for kind in "loss", "penalty", "optimizer":
        for name in _names(kind):
            scorer = "rescal" if name == "squared" else "distmult"
            yield f"{kind} {name}", usual | {kind: name, "scorer": scorer}
    for name in _names("regularizer"):
        yield f"regularizer {name}", usual | {"regularizer": name}
