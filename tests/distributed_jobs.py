"""What each process does for test_distributed.py. Starting them is slow, so it is done once."""

import json
import sys
from pathlib import Path

import torch
import torch.distributed as dist

import kgzoo
from support import family_graph

folder, device = Path(sys.argv[1]), sys.argv[2]
jobs = json.loads((folder / "jobs.json").read_text())
together = {"distributed": True, "device": device}
found = {}


def error_of(work):
    try:
        work()
    except kgzoo.KgzooError as error:
        return str(error)


class Greedy(kgzoo.Scorer):
    shardable = True

    def __init__(self, options, blueprint):
        super().__init__()
        self.entities = kgzoo.Table(torch.randn(blueprint.sizes.entities))

    def score(self, facts):
        return self.entities(facts.tail) * self.entities.weight.sum()


for name, options in jobs["train"].items():
    options = {"data": family_graph(), "out": folder / name, **options}
    run = kgzoo.train(**options, **together)
    weights = run.model.scorer.state_dict()
    found[name] = {
        "entity rows": len(run.model.scorer.entities.weight),
        "replicated": [
            float(x.sum()) for key, x in weights.items() if key not in run.model.sharded
        ],
        "ranks": run.evaluate(split="valid").ranks["rank"].tolist(),
    }
for name, (path, options) in jobs["evaluate"].items():
    run = kgzoo.load(path, **together)
    found[name] = run.evaluate(**options).ranks["rank"].tolist()

divided = kgzoo.load(folder / "demo", **together)
divided.save(folder / "saved again")
found["errors"] = {
    "asking": error_of(divided.vectors),
    "taken": error_of(lambda: kgzoo.train(out=folder / "demo", **together)),
    "unlike": error_of(lambda: kgzoo.train(dim=4 + 2 * dist.get_rank(), **together)),
    "greedy": error_of(lambda: kgzoo.train(scorer=Greedy, **together)),
}
(folder / f"found-{dist.get_rank()}.json").write_text(json.dumps(found))
