"""The inter-domain paper's grid. Finished results are kept, so a second call goes on from them."""

import json
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import pandas as pd
import torch

import kgzoo
from measure import arguments, timed

OVERLAPS = 0, 1.5, 3, 5  # per cent
# Entities drawn for a domain at each overlap. Without isolated ones, the paper's sizes remain.
SIZES = {
    "fb15k237": (3000, 3000, 3000, 3000),
    "wn18rr": (10_000, 10_000, 6800, 6800),
    "dbbook2014": (3000, 3000, 3000, 3000),
    "ml1m": (3000, 3000, 3000, 3000),
}
PAPER_METHODS = "rescal", "wd", "mmd"
METHODS = *PAPER_METHODS, "counting", "default"
# The authors' inter-domain Hit@10 for RESCAL, WD and MMD at each overlap, in thousandths.
PUBLISHED = {
    "fb15k237": ((110, 145, 111), (251, 291, 237), (302, 328, 292), (339, 361, 334)),
    "wn18rr": ((27, 24, 31), (25, 24, 26), (28, 25, 26), (27, 31, 26)),
    "dbbook2014": ((87, 84, 85), (107, 128, 109), (266, 318, 227), (389, 389, 388)),
    "ml1m": ((62, 61, 63), (210, 240, 180), (230, 213, 228), (237, 256, 236)),
}
WARM_EPOCHS = 100
TABLES = ("inter", "hits@10"), ("inter", "mrr"), ("inter", "roc_auc"), ("intra", "hits@10")


def train(method, folder, epochs, **common):
    data = folder / "data"
    if method not in PAPER_METHODS:
        return kgzoo.train(data, scorer="counting" if method == "counting" else None, **common)
    # The recipe's two phases as two runs, so that the three methods share the first.
    common |= {"recipe": "interdomain-paper", "warm_start": 0}
    if not (warm := folder / "warm").exists():
        kgzoo.train(data, epochs=WARM_EPOCHS, validate_every=WARM_EPOCHS, out=warm, **common)
    regularizer = None if method == "rescal" else method
    return kgzoo.train(data, epochs=epochs, start_from=warm, regularizer=regularizer, **common)


def folder_of(given, graph, overlap, seed):
    return given.out / f"{graph}-{overlap:g}-{seed}"


def measure_split(given, graph, overlap, seed):
    torch.set_num_threads(1)
    folder = folder_of(given, graph, overlap, seed)
    if not (folder / "data").exists():
        size = SIZES[graph][OVERLAPS.index(overlap)]
        kgzoo.split_domains(
            given.data / graph, folder / "data", size=size, overlap=overlap / 100, seed=seed
        )
    for method in given.methods:
        if (path := folder / f"{method}.json").exists():
            continue
        common = {"seed": seed, "device": given.device, "progress": False}
        run, seconds = timed(lambda: train(method, folder, given.epochs, **common))  # noqa: B023
        result = run.evaluate(slots="head,tail", control=False, progress=False)
        record = {
            "seconds": seconds,
            "epochs": len(run.history.epochs),
            **result.to_dict()["metrics"],
        }
        path.with_suffix(".new").write_text(json.dumps(record))
        path.with_suffix(".new").rename(path)
        print(
            f"{folder.name} {method}: {record['inter']['hits@10']:.3f}, {seconds:.0f} s", flush=True
        )


def report(given, splits):
    rows = []
    for (graph, overlap, seed), method in product(splits, given.methods):
        record = json.loads((folder_of(given, graph, overlap, seed) / f"{method}.json").read_text())
        figures = {f"{kind} {metric}": record[kind][metric] for kind, metric in TABLES}
        rows.append({"graph": graph, "overlap": overlap, "method": method, **figures})
    grouped = pd.DataFrame(rows).groupby(["graph", "overlap", "method"])
    means, spreads = grouped.mean(), grouped.std()
    for figure in means:
        published = figure == "inter hits@10"
        header = ["graph", "overlap", *given.methods, *["authors"] * published]
        print(f"\n{figure}, mean ± sd of {given.splits} splits\n")
        print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
        for graph, overlap in product(given.graphs, given.overlaps):
            keys = [(graph, overlap, method) for method in given.methods]
            cells = [f"{means[figure][key]:.3f} ± {spreads[figure][key]:.3f}" for key in keys]
            theirs = PUBLISHED[graph][OVERLAPS.index(overlap)]
            cells += [" / ".join(f"{each / 1000:.3f}" for each in theirs)] * published
            print(f"| {graph} | {overlap:g}% |", " | ".join(cells).replace("0.", "."), "|")


if __name__ == "__main__":
    given = arguments(
        __doc__,
        ("data", {"type": Path, "help": f"a folder with the folders {', '.join(SIZES)}"}),
        ("out", {"type": Path, "help": "a folder for the splits and results"}),
        ("--splits", {"type": int, "default": 3}),
        ("--epochs", {"type": int, "default": 300, "help": "most epochs after the warm start"}),
        ("--graphs", {"nargs": "+", "choices": SIZES, "default": list(SIZES)}),
        ("--overlaps", {"nargs": "+", "type": float, "choices": OVERLAPS, "default": OVERLAPS}),
        ("--methods", {"nargs": "+", "choices": METHODS, "default": METHODS}),
        ("--jobs", {"type": int, "default": torch.get_num_threads(), "help": "one thread each"}),
    )
    order = product(range(given.splits), given.overlaps, given.graphs)
    splits = [(graph, overlap, seed) for seed, overlap, graph in order]
    with ProcessPoolExecutor(given.jobs, get_context("spawn")) as pool:
        for job in [pool.submit(measure_split, given, *split) for split in splits]:
            job.result()
    report(given, splits)
