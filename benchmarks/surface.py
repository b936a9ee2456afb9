"""Times every component through every interface, beside the fastest peer and the floor (Linux)."""

import os
import re
import signal
import statistics
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import pandas as pd
import torch

from kgzoo.model.model import Model
from kgzoo.ops.device import choose_device
from kgzoo.ops.matmul import add_products
from measure import arguments, timed, with_growth
from surface_jobs import DIM, GRAPHS, jobs
from surface_tools import INTERFACES, PEERS

# A product's gradients take two more of its size.
PASSES = {"train": 3, "rank": 1, "predict": 1}
WORST_SHOWN = 10
MOMENT = 0.2


def seconds_a_score(device):
    """The floor: the time that one inner product takes within a large matrix product."""
    device = choose_device(device)  # which spares the product its page faults, as it does the jobs
    left, right = torch.randn(512, DIM, device=device), torch.randn(2048, DIM, device=device)
    return min(timed(lambda: add_products(None, left, right))[1] for _ in range(200)) / 2**20


def warm(work, first=False):
    """The median of as many calls as fit a moment, and of one at least."""
    if first:
        work()
    times = [work()]
    while sum(times) < MOMENT:
        times.append(work())
    return statistics.median(times)


def through_api(work):
    counts, score = [], Model.score

    def counting(*arguments):
        counts.append((scores := score(*arguments)).numel())
        return scores

    with patch.object(Model, "score", counting):
        cold, memory = with_growth(work)
    return {"cold": cold, "warm": warm(work), "MB": memory, "scores": sum(counts)}


def measure(job, tool, device, limit):
    def give_up(*_):
        raise TimeoutError(f"over {limit} s")

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(limit)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())  # the tools' own notes
    with tempfile.TemporaryDirectory() as folder:
        try:
            if not (work := (INTERFACES | PEERS)[tool](job, Path(folder), device)):
                return {}
            if tool == "api":
                return through_api(work)
            if tool == "cli":
                seconds, memory = work()
                return {"cli": seconds, "cli MB": 1000 * memory}
            # Sampled times have warmed up already.
            return {tool: work() if job.task in ("train", "rank") else warm(work, first=True)}
        except (Exception, SystemExit) as error:
            return {"note": f"{tool}: {str(error).strip().splitlines()[0][:70]}"}


def row_of(job, tools, pool, given, floor):
    row, notes = {"graph": job.graph, "job": f"{job.task} {job.name}"}, []
    for tool in tools:
        row |= pool.submit(measure, job, tool, given.device, given.limit).result()
        notes += filter(None, [row.pop("note", None)])
    if times := {peer: row.pop(peer) for peer in PEERS if peer in row}:
        row["peer"], row["peer's"] = min(times.items(), key=lambda pair: pair[1])
    if "warm" in row and times:
        row["× peer"] = row["peer's"] / row["warm"]
    if (scores := row.pop("scores", 0)) and job.task in PASSES:
        row["× floor"] = row["warm"] / (scores * floor * PASSES[job.task])
    return row | {"note": "; ".join(notes)}


def main():
    tools = [*INTERFACES, *PEERS]
    given = arguments(
        __doc__,
        ("--graphs", {"nargs": "+", "choices": GRAPHS, "default": list(GRAPHS)}),
        ("--tools", {"nargs": "+", "choices": tools, "default": tools}),
        ("--only", {"default": "", "help": "a pattern in the jobs' names, such as 'rank hyper2'"}),
        ("--limit", {"type": int, "default": 300, "help": "seconds for one job and tool"}),
        ("--out", {"help": "a CSV file for the figures"}),
    )
    # A process for each measurement, forked after the imports and before any work.
    # The server does not inherit `sys.path`.
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    (context := get_context("forkserver")).set_forkserver_preload(["surface_tools"])
    floor, rows = seconds_a_score(given.device), []
    print(f"The floor is {2 * DIM / floor / 1e9:.0f} GFLOP/s. Times are in seconds.")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for job in (job for graph in given.graphs for job in jobs(graph)):
            if re.search(given.only, f"{job.task} {job.name}"):
                rows.append(row := row_of(job, given.tools, pool, given, floor))
                graph, name, *figures = (
                    f"{key} {x:.3g}" if isinstance(x, float) else x for key, x in row.items()
                )
                print(f"{graph:15}{name:38}", *figures, sep="  ", flush=True)
                if given.out:
                    pd.DataFrame(rows).to_csv(given.out, index=False)
    table = pd.DataFrame(rows)
    for column, pick in ("× peer", table.nsmallest), ("× floor", table.nlargest):
        if column in table:
            worst = pick(WORST_SHOWN, column)[["graph", "job", column]]
            print(f"\nThe worst:\n{worst.dropna().round(2).to_string(index=False)}")


if __name__ == "__main__":
    main()
