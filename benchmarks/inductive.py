"""Trains the default on each inductive benchmark, and ranks a graph of other entities."""

import time
from pathlib import Path

import pandas as pd

import kgzoo
from measure import arguments

given = arguments(
    __doc__,
    ("folders", {"nargs": "+", "type": Path}),
    ("--seed", {"type": int, "default": 0}),
    ("--validation", {"action": "store_true", "help": "Rank only the new graph's valid split."}),
)
for folder in given.folders:
    start = time.perf_counter()
    run = kgzoo.train(folder, seed=given.seed, device=given.device, progress=False)
    trained = time.perf_counter()
    new = run.with_graph(folder / "new")
    # The splits of Teru et al. are ranked together, as is usual for them.
    splits = ["valid", "test"] if folder.name[:3] in ("fb-", "wn-") else ["test"]
    table = pd.concat(
        new.evaluate(split=split, slots="head,tail", ties="worst", progress=False).ranks
        for split in (["valid"] if given.validation else splits)
    )
    ranks, held_out = table["rank"], table.query("leakage == 'held_out'")["rank"]
    print(
        f"{folder.name}: MRR {(1 / ranks).mean():.3f}, Hits@10 {(ranks <= 10).mean():.3f}; "
        f"{len(held_out) / len(ranks):.0%} are not given away, at {(1 / held_out).mean():.3f}; "
        f"training {trained - start:.0f} s, ranking {time.perf_counter() - trained:.0f} s",
        flush=True,
    )
