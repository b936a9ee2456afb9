"""A step's time and ranking's memory as entities grow, and two processes against one (Linux)."""

import json
import math
import re
import subprocess
import sys
import tempfile

import kgzoo
from kgzoo_recipes import LARGE
from measure import arguments, with_growth
from synthetic import random_graph

SIZES = 30_000, 300_000, 3_000_000
STEPS = {"usual": {"batch_size": 1024}, "large": LARGE}


def job(given):
    graph = random_graph(given.entities, given.facts)
    options = {"scorer": given.scorer, "dim": given.dim, "epochs": 1, **STEPS[given.steps]}
    place = {"device": given.device, "distributed": given.together, "out": given.out}
    run, training = with_growth(lambda: kgzoo.train(graph, valid_size=0, **options, **place))
    result, ranking = with_growth(
        lambda: run.evaluate(slots="head,tail", memory_mb=given.memory_mb)
    )
    figures = {
        "ms a step": 1000
        * run.history.epochs[0]["seconds"]
        / math.ceil(2 * given.facts / options["batch_size"]),
        "MB to train": training,
        "s to rank": result.ranking_seconds,
        "MB to rank": ranking,
    }
    sys.stdout.write(json.dumps(figures) + "\n")


def launch(title, entities, *words, processes=1):
    """Each job has a process of its own, so that none inherits another's memory."""
    torchrun = "-m", "torch.distributed.run", "--standalone", f"--nproc-per-node={processes}"
    command = [sys.executable, *torchrun * (processes > 1), __file__, *sys.argv[1:]]
    command += "--entities", str(entities), *words, *["--together"] * (processes > 1)
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    for figures in map(json.loads, re.findall(r"{.*?}", output)):
        print(
            f"{title:28}", "  ".join(f"{x:7.1f} {name}" for name, x in figures.items()), flush=True
        )


if __name__ == "__main__":
    given = arguments(
        __doc__,
        ("--scorer", {"default": "complex"}),
        ("--steps", {"choices": STEPS, "default": "usual", "help": "or those of large graphs"}),
        ("--dim", {"type": int, "default": 64}),
        ("--sizes", {"type": int, "nargs": "+", "default": SIZES, "help": "numbers of entities"}),
        ("--facts", {"type": int, "default": 1_500_000}),
        ("--memory-mb", {"type": int, "default": kgzoo.COMMAND_OPTIONS["memory_mb"].default}),
        ("--entities", {"type": int, "help": "run one job of this size"}),
        ("--together", {"action": "store_true", "help": "that job is under torchrun"}),
        ("--out", {"help": "where that job saves its run"}),
    )
    if given.entities:
        job(given)
        sys.exit()
    for size in given.sizes:
        launch(f"{size:,} entities", size)
    for count in 1, 2:
        with tempfile.TemporaryDirectory() as folder:
            launch(f"saved, by {count}", given.sizes[-1], "--out", f"{folder}/run", processes=count)
