"""Time and peak memory of each command on a large synthetic graph, from its file on (Linux)."""

import argparse
import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from measure import arguments, kgzoo_command

CLUSTER, RELATIONS, SHIFTS = 100, 200, 5


def write_graph(path, entities, facts):
    """Sorted by head, as dumps are. A relation leads from one cluster to another's popular ones."""
    rng, clusters = np.random.default_rng(0), entities // CLUSTER
    head = np.sort(
        np.concatenate([np.arange(entities), rng.integers(entities, size=facts - entities)])
    )
    relation = (rng.random(facts) ** 2 * RELATIONS).astype(int)
    tail = (head + relation % SHIFTS) % clusters + clusters * (
        rng.random(facts) ** 3 * CLUSTER
    ).astype(int)
    columns = [
        pa.compute.binary_join_element_wise(start, pa.array(ids).cast(pa.string()), "")
        for start, ids in (("e", head), ("r", relation), ("e", tail))
    ]
    options = pa.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    pa.csv.write_csv(pa.table(columns, names=["head", "relation", "tail"]), path, options)


def report(title, *words):
    output, seconds, memory = kgzoo_command(*words)
    print(f"{title:16} {seconds:6.0f} s {memory:5.1f} GB", flush=True)
    return output


if __name__ == "__main__":
    given = arguments(
        __doc__,
        ("--entities", {"type": int, "default": 3_000_000}),
        ("--facts", {"type": int, "default": 20_000_000}),
        ("flags", {"nargs": argparse.REMAINDER, "help": "after --, further ones for train"}),
    )
    with tempfile.TemporaryDirectory() as folder:
        file, run, device = (
            Path(folder, "facts.tsv"),
            Path(folder, "run"),
            f"--device={given.device}",
        )
        # In a process of its own, since a child's peak memory starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_graph, file, given.entities, given.facts).result()
        report(
            "train", "train", "--data", file, "--dim=100", "--out", run, device, *given.flags[1:]
        )
        result = json.loads(report("evaluate", "evaluate", run, "--json", device))
        print(f"test MRR {result['metrics']['head_tail']['mrr']:.3f}", flush=True)
        report("predict", "predict", run, "--head=e5", "--relation=r0", device)
        for name in "vectors.npz", "vectors.parquet", "vectors.tsv":
            report(name, "export", run, "--out", out := Path(folder, name))
            out.unlink()
