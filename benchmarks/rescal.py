"""Times RESCAL's training and ranking beside PyKEEN's and TorchKGE's, at equal settings."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pandas as pd
import torch
from pykeen.regularizers import NoRegularizer

import kgzoo
from measure import arguments, timed
from peers import Pykeen, Torchkge, Training

DIM, RATE, MARGIN = 100, 0.005, 1.0

given = arguments(
    __doc__,
    ("data", {"help": "the folder of FB15k-237, or of other triples with valid and test splits"}),
    ("--batch-size", {"type": int, "default": 512}),
    ("--trained", {"type": int, "default": 32_768, "help": "facts that a peer trains in a round"}),
    ("--ranked-at-once", {"type": int, "default": 4, "help": "a peer's batch in ranking"}),
    ("--ranked", {"type": int, "default": 256, "help": "test facts that a peer ranks in a round"}),
    ("--l2", {"action": "store_true", "help": "with kgzoo's and PyKEEN's usual L2 penalty"}),
    ("--rounds", {"type": int, "default": 3}),
)
torch.manual_seed(0)
dataset = kgzoo.load_data(given.data)
train = dataset.splits["train"]


def with_kgzoo():
    """Each tool gives its seconds for an epoch, and for ranking the test set."""
    settings = {"dim": DIM, "batch_size": given.batch_size, "learning_rate": RATE, "margin": MARGIN}
    settings |= {
        "l2": None if given.l2 else 0,
        "weight_decay": 0,
        "epochs": 1,
        "device": given.device,
    }
    run = kgzoo.train(given.data, recipe="interdomain-paper", progress=False, **settings)
    _, seconds = timed(lambda: run.evaluate(slots="head,tail", progress=False))
    return run.history.epochs[0]["seconds"], seconds


def with_pykeen():
    penalty = {} if given.l2 else {"regularizer": NoRegularizer()}
    return by_peer(Pykeen(dataset, "rescal", DIM, given.device, loss="marginranking", **penalty))


def with_torchkge():
    return by_peer(Torchkge(dataset, "rescal", DIM, given.device))


def by_peer(peer):
    epoch = peer.epoch_seconds(Training(given.batch_size, 1, "Adam"), given.trained)
    return epoch, peer.ranking_seconds(given.ranked_at_once, given.ranked)


def in_own_process(measure):
    """kgzoo warms up the allocator, which would carry over to a peer."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure).result()


if __name__ == "__main__":
    tools = {"kgzoo": with_kgzoo, "PyKEEN": with_pykeen, "TorchKGE": with_torchkge}
    rounds = [
        (name, *in_own_process(tool)) for _ in range(given.rounds) for name, tool in tools.items()
    ]
    seconds = pd.DataFrame(rounds, columns=["tool", "epoch", "ranking"]).groupby("tool").median()
    ratios = (seconds / seconds.loc["kgzoo"]).add_suffix(" ratio")
    print(seconds.join(ratios).assign(facts_per_second=len(train) / seconds["epoch"]).round(1))
