"""Loading and indexing: against PyKEEN, in every format, and as the graph grows."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from pykeen.triples import TriplesFactory

import kgzoo
from measure import arguments, timed
from synthetic import write_facts

ROUNDS = 5
SIZES = 625_000, 1_250_000, 2_500_000, 5_000_000, 10_000_000
# Memory is counted from after the imports, in a process of its own.
ALONE = """
import re, sys, time, kgzoo, kgzoo_readers.tables
def megabytes(name):
    return int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1000
load, before, start = kgzoo.load_data, megabytes("VmRSS"), time.perf_counter()
load(sys.argv[1])
print(time.perf_counter() - start, megabytes("VmHWM") - before)
"""


def medians(jobs):
    """The jobs take turns, so that a busy moment does not fall on one of them."""
    seconds = [[timed(job)[1] for job in jobs.values()] for _ in range(ROUNDS)]
    return dict(zip(jobs, map(statistics.median, zip(*seconds, strict=True)), strict=True))


def in_every_format(path, folder):
    frame = pd.read_csv(path, sep="\t", names=["head", "relation", "tail"], dtype=str)
    frame.to_csv(folder / "quoted.csv", index=False, quoting=1)
    frame.to_csv(folder / "facts.tsv.gz", sep="\t", index=False, header=False)
    graph = kgzoo.load_data(frame)
    for ending in "parquet", "xlsx", "jsonl", "nt":
        write_facts(graph, graph.splits["train"], folder / f"facts.{ending}")
    return {"DataFrame": frame} | {each.name: each for each in sorted(folder.iterdir())}


def write_random_graph(path, facts):
    """An entity for every five facts, and a qualifier on every fourth."""
    ids = np.random.default_rng(0).integers([facts // 5, 500] * 2 + [facts // 5], size=(facts, 5))
    with path.open("w") as file:
        for row, (head, relation, tail, role, value) in enumerate(ids.tolist()):
            qualifier = f"\tP{role}\tQ{value}" * (row % 4 == 0)
            file.write(f"Q{head}\tP{relation}\tQ{tail}{qualifier}\n")


def main():
    path = arguments(__doc__, ("file", {"type": Path, "help": "triples between tabs"})).file
    ours, theirs = kgzoo.load_data(path), TriplesFactory.from_path(path)
    assert len(ours.splits["train"].distinct()) == theirs.num_triples
    with tempfile.TemporaryDirectory() as name:
        sources = {path.name: path} | in_every_format(path, Path(name))
        jobs = {key: lambda x=source: kgzoo.load_data(x) for key, source in sources.items()}
        seconds = medians({"PyKEEN": lambda: TriplesFactory.from_path(path)} | jobs)
        for key, own in seconds.items():
            print(f"{key:14} {own:6.2f} s  {seconds['PyKEEN'] / own:5.1f}× PyKEEN on the TSV")

        for facts in SIZES:
            write_random_graph(graph := Path(name, "random.tsv"), facts)
            output = subprocess.check_output([sys.executable, "-c", ALONE, graph], text=True)
            own, megabytes = map(float, output.split())
            print(
                f"{facts:9,} facts  {own:5.2f} s  {megabytes:4.0f} MB  "
                f"{own / facts * 1e6:.2f} µs and {megabytes / facts * 1e6:.0f} bytes a fact"
            )


if __name__ == "__main__":
    main()
