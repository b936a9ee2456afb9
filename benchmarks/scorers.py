"""Ranking heads and tails with each scorer, against PyKEEN's model of the same size."""

from pykeen import models
from pykeen.evaluation import RankBasedEvaluator

import kgzoo
from kgzoo_pykeen.data import to_triples_factory
from measure import arguments, timed

SAMPLE = 128
PYKEEN_BATCHES = 4, 32, 128
PEERS = [
    ({"scorer": "distmult", "dim": 200}, models.DistMult, {"embedding_dim": 200}),
    ({"scorer": "complex", "dim": 200}, models.ComplEx, {"embedding_dim": 100}),
    ({"scorer": "rescal", "dim": 100}, models.RESCAL, {"embedding_dim": 100}),
    (
        {"scorer": "transe", "dim": 100},
        models.TransE,
        {"embedding_dim": 100, "scoring_fct_norm": 2},
    ),
    ({"scorer": "rotate", "dim": 100}, models.RotatE, {"embedding_dim": 50}),
    ({"scorer": "mure", "dim": 100}, models.MuRE, {"embedding_dim": 100}),
    ({"scorer": "m-transh", "dim": 100}, models.TransH, {"embedding_dim": 100}),
    ({"scorer": "transe", "dim": 100, "norm": 1}, models.TransE, {"embedding_dim": 100}),
    ({"scorer": "murp", "dim": 100}, None, {}),
    ({"scorer": "roth", "dim": 100}, None, {}),
]


def pykeen_seconds(model, test, known):
    """At its best batch size, from a sample. Its filter's fixed cost is counted once."""

    def seconds(facts, batch_size):
        options = {"additional_filter_triples": known, "batch_size": batch_size, "use_tqdm": False}
        return timed(lambda: RankBasedEvaluator().evaluate(model, test[:facts], **options))[1]

    fixed = min(seconds(1, 1), seconds(1, 1))
    best = min(seconds(SAMPLE, size) for size in PYKEEN_BATCHES)
    return fixed + (best - fixed) * len(test) / SAMPLE


def main():
    given = arguments(
        __doc__, ("data", {"help": "a dataset of triples"}), ("--only", {"nargs": "*"})
    )
    data = kgzoo.load_data(given.data)
    factories = {split: to_triples_factory(data, split) for split in data.splits}
    known = [each.mapped_triples for each in factories.values()]
    for options, peer, sizes in PEERS:
        if given.only and options["scorer"] not in given.only:
            continue
        run = kgzoo.untrained(data, device=given.device, **options)
        ours = min(timed(lambda x=run: x.evaluate(slots="head,tail"))[1] for _ in range(2))
        line = f"{' '.join(map(str, options.values())):14} {ours:6.2f} s"
        if peer:
            model = peer(triples_factory=factories["train"], random_seed=0, **sizes).to(
                given.device
            )
            theirs = pykeen_seconds(model, factories["test"].mapped_triples, known)
            line += f"   PyKEEN's {peer.__name__} {theirs:5.0f} s   {theirs / ours:5.1f}×"
        print(line, flush=True)


if __name__ == "__main__":
    main()
