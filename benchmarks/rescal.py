"""Times RESCAL's training and ranking beside PyKEEN's and TorchKGE's, at equal settings."""

import logging
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pandas as pd
import torch
import torchkge
from pykeen.evaluation import RankBasedEvaluator
from pykeen.losses import MarginRankingLoss
from pykeen.models import RESCAL
from pykeen.regularizers import NoRegularizer
from pykeen.training import SLCWATrainingLoop
from pykeen.triples import CoreTriplesFactory
from torchkge.models import RESCALModel
from torchkge.sampling import UniformNegativeSampler

import kgzoo
from measure import arguments, timed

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
logging.disable(logging.WARNING)
torch.manual_seed(0)
dataset = kgzoo.load_data(given.data)
sizes, known = dataset.vocabulary.sizes, dataset.facts(*kgzoo.SPLITS).triples
train, test = (dataset.splits[name].triples for name in ("train", "test"))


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
    def factory(triples):
        return CoreTriplesFactory(triples, sizes.entities, sizes.relations)

    settings = {
        "embedding_dim": DIM,
        "loss": MarginRankingLoss(MARGIN),
        "regularizer": None if given.l2 else NoRegularizer(),
    }
    model = RESCAL(triples_factory=factory(train), random_seed=0, **settings).to(given.device)

    def fit(triples):
        optimizer = torch.optim.Adam(model.parameters(), RATE)
        loop = SLCWATrainingLoop(
            model=model,
            triples_factory=factory(triples),
            optimizer=optimizer,
            automatic_memory_optimization=False,
        )
        loop.train(factory(triples), 1, given.batch_size, use_tqdm=False, pin_memory=False)

    def rank(triples):
        evaluator = RankBasedEvaluator(metrics=["mrr"], add_defaults=False)
        evaluator.evaluate(
            model, triples, given.ranked_at_once, use_tqdm=False, additional_filter_triples=known
        )

    return extrapolated(fit, train, given.trained), extrapolated(rank, test, given.ranked)


def with_torchkge():
    def graph_of(triples, **filters):
        columns = dict(zip(("heads", "relations", "tails"), triples.T, strict=True))
        entities, relations = dict(dataset.vocabulary.entities), dict(dataset.vocabulary.relations)
        return torchkge.KnowledgeGraph(kg=columns, ent2ix=entities, rel2ix=relations, **filters)

    model = RESCALModel(DIM, sizes.entities, sizes.relations).to(given.device)
    whole = graph_of(known)
    filters = {
        f"dict_of_{name}": getattr(whole, f"dict_of_{name}") for name in ("heads", "tails", "rels")
    }
    sampler, loss = UniformNegativeSampler(whole), torchkge.MarginLoss(MARGIN)
    optimizer = torch.optim.Adam(model.parameters(), RATE)

    def fit(triples):
        for batch in triples.to(given.device).split(given.batch_size):
            head, relation, tail = batch.T
            negatives = sampler.corrupt_batch(head, tail, relation)
            optimizer.zero_grad()
            loss(*model(head, tail, relation, *negatives)).backward()
            optimizer.step()

    @torch.no_grad()
    def rank(triples):
        evaluator = torchkge.LinkPredictionEvaluator(model, graph_of(triples, **filters))
        evaluator.evaluate(given.ranked_at_once, verbose=False)

    return extrapolated(fit, train, given.trained), extrapolated(rank, test, given.ranked)


def extrapolated(work, triples, count):
    """From two sizes of sample, so that a peer's time to set up is counted only once."""
    sample, few = triples[torch.randperm(len(triples))[:count]], count // 8
    work(sample[:few])
    short, long = timed(lambda: work(sample[:few]))[1], timed(lambda: work(sample))[1]
    return long + (long - short) * (len(triples) - len(sample)) / (len(sample) - few)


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
