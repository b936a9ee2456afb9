"""Ranking heads and tails with each scorer, against PyKEEN's model of the same size."""

import torch

import kgzoo
from kgzoo.ops.matmul import add_products
from measure import arguments, timed
from peers import PYKEEN_MODELS, Pykeen

SAMPLE = 128
PYKEEN_BATCHES = 4, 32, 128
DIMS = {"distmult": 200, "complex": 200}
JOBS = [(scorer, {}) for scorer in (*PYKEEN_MODELS, "murp", "roth")] + [("transe", {"norm": 1})]


def bare_seconds(data, dim, device):
    """A vector for each query times all entities' vectors, in the best size of block."""
    queries = torch.randn(2 * len(data.splits["test"]), dim, device=device)
    entities = torch.randn(data.vocabulary.sizes.entities, dim, device=device)

    def multiply(rows):
        for block in queries.split(rows):
            add_products(None, block, entities)

    return min(timed(lambda x=rows: multiply(x))[1] for rows in (128, 256, 512, 2048))


def main():
    given = arguments(
        __doc__, ("data", {"help": "a dataset of triples"}), ("--only", {"nargs": "*"})
    )
    data = kgzoo.load_data(given.data)
    for scorer, options in JOBS:
        if given.only and scorer not in given.only:
            continue
        dim = DIMS.get(scorer, 100)
        run = kgzoo.untrained(data, scorer=scorer, dim=dim, device=given.device, **options)
        ours = min(timed(lambda x=run: x.evaluate(slots="head,tail"))[1] for _ in range(2))
        line = f"{scorer:9} {dim} {options or ''!s:11} {ours:6.2f} s"
        if run.model.scorer.is_bilinear:
            line += f"   {ours / bare_seconds(data, dim, given.device):.1f}× the bare product"
        if scorer in PYKEEN_MODELS:
            norm = {"scoring_fct_norm": options["norm"]} if options else {}
            peer = Pykeen(data, scorer, dim, given.device, **norm)
            theirs = min(peer.ranking_seconds(size, SAMPLE) for size in PYKEEN_BATCHES)
            line += f"   PyKEEN {theirs:5.0f} s   {theirs / ours:5.1f}×"
        print(line, flush=True)


if __name__ == "__main__":
    main()
