"""Times RESCAL's training and ranking beside PyKEEN's and TorchKGE's, at equal settings."""

import logging
import statistics

import pandas as pd
import torch
import torchkge
from pykeen.evaluation import RankBasedEvaluator
from pykeen.losses import MarginRankingLoss
from pykeen.models import RESCAL
from pykeen.training import SLCWATrainingLoop
from pykeen.triples import CoreTriplesFactory
from torchkge.models import RESCALModel
from torchkge.sampling import UniformNegativeSampler

import kgzoo
from measure import arguments, timed

DIM, BATCH, RATE, MARGIN = 100, 512, 0.005, 1.0

given = arguments(
    __doc__,
    ("data", {"help": "the folder of FB15k-237, or of other triples with valid and test splits"}),
    ("--steps", {"type": int, "default": 60, "help": "that a peer trains in a round"}),
    ("--ranked", {"type": int, "default": 256, "help": "test facts that a peer ranks in a round"}),
    ("--rounds", {"type": int, "default": 3}),
)
logging.getLogger("pykeen").setLevel(logging.ERROR)
torch.manual_seed(0)
dataset = kgzoo.load_data(given.data)
sizes, known = dataset.vocabulary.sizes, dataset.facts(*kgzoo.SPLITS).triples
train, test = (dataset.splits[name].triples for name in ("train", "test"))
some_train = train[torch.randperm(len(train))[: given.steps * BATCH]]
some_test = test[torch.randperm(len(test))[: given.ranked]]


def with_kgzoo():
    """Each function returns the facts trained in a second, and the seconds to rank all of test."""
    run = kgzoo.train(
        given.data,
        recipe="interdomain-paper",
        dim=DIM,
        batch_size=BATCH,
        learning_rate=RATE,
        margin=MARGIN,
        l2=0,
        weight_decay=0,
        epochs=1,
        device=given.device,
        progress=False,
    )
    _, seconds = timed(lambda: run.evaluate(slots="head,tail", progress=False))
    return len(train) / run.history.epochs[0]["seconds"], seconds


def with_pykeen():
    factory = CoreTriplesFactory(some_train, sizes.entities, sizes.relations)
    loss = MarginRankingLoss(MARGIN)
    model = RESCAL(
        triples_factory=factory, embedding_dim=DIM, loss=loss, regularizer="no", random_seed=0
    )
    model.to(given.device)
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=factory,
        optimizer=torch.optim.Adam(model.parameters(), RATE),
        automatic_memory_optimization=False,
    )
    _, training = timed(lambda: loop.train(factory, 1, BATCH, use_tqdm=False, pin_memory=False))
    evaluator = RankBasedEvaluator(metrics=["mrr"], add_defaults=False)

    def rank(facts):
        return timed(
            lambda: evaluator.evaluate(
                model, facts, 8, use_tqdm=False, additional_filter_triples=known
            )
        )[1]

    return len(some_train) / training, extrapolated(rank)


def with_torchkge():
    def graph_of(triples, **filters):
        columns = dict(zip(("heads", "relations", "tails"), triples.T, strict=True))
        ids = {"ent2ix": dataset.vocabulary.entities, "rel2ix": dataset.vocabulary.relations}
        return torchkge.KnowledgeGraph(kg=columns, **ids, **filters)

    model, whole = (
        RESCALModel(DIM, sizes.entities, sizes.relations).to(given.device),
        graph_of(known),
    )
    filters = {
        name: getattr(whole, name) for name in ("dict_of_heads", "dict_of_tails", "dict_of_rels")
    }
    sampler, loss = UniformNegativeSampler(whole), torchkge.MarginLoss(MARGIN)
    optimizer = torch.optim.Adam(model.parameters(), RATE)

    def fit():
        for batch in some_train.to(given.device).split(BATCH):
            head, relation, tail = batch.T
            optimizer.zero_grad()
            loss(
                *model(head, tail, relation, *sampler.corrupt_batch(head, tail, relation))
            ).backward()
            optimizer.step()

    @torch.no_grad()
    def rank(facts):
        evaluator = torchkge.LinkPredictionEvaluator(model, graph_of(facts, **filters))
        return timed(lambda: evaluator.evaluate(4, verbose=False))[1]

    return len(some_train) / timed(fit)[1], extrapolated(rank)


def extrapolated(rank):
    """From two sizes of sample, so that a peer's time to set up is counted only once."""
    few = len(some_test) // 8
    short, long = rank(some_test[:few]), rank(some_test)
    return long + (long - short) * (len(test) - len(some_test)) / (len(some_test) - few)


tools = {"kgzoo": with_kgzoo, "PyKEEN": with_pykeen, "TorchKGE": with_torchkge}
rounds = [{name: measure() for name, measure in tools.items()} for _ in range(given.rounds)]
medians = {
    name: map(statistics.median, zip(*(each[name] for each in rounds), strict=True))
    for name in tools
}
table = pd.DataFrame(
    {name: list(pair) for name, pair in medians.items()}, ["facts/s", "ranking s"]
).T
table["training ratio"] = table["facts/s"]["kgzoo"] / table["facts/s"]
table["ranking ratio"] = table["ranking s"] / table["ranking s"]["kgzoo"]
print(table.round(1))
