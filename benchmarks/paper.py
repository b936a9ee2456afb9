"""The HYPER² paper's tables. A second call goes on from the checkpoints and finished results."""

import json
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import torch

import kgzoo
from measure import arguments
from paper_tables import print_tables

FORMS = "no-stretch", "no-translation", "two-stretches", "swapped"
# Each is HYPER² with the default recipe, but for these options.
RUNS = {
    "jf17k": ("jf17k", {}),
    "wiki-filtered": ("wiki-filtered", {}),
    **{form: ("jf17k", {"form": form}) for form in FORMS},
    **{f"add-{pool}": ("jf17k", {"aggregator": pool}) for pool in ("max", "mean")},
    **{f"dim-{dim}": ("jf17k", {"dim": dim}) for dim in (10, 20, 100, 200)},
    **{
        f"concat-{pool}": ("jf17k", {"aggregator": pool, "combine": "concat"})
        for pool in ("min", "max", "mean")
    },
    "learned-curvature": ("jf17k", {"learn_curvature": True}),
    "literals": ("wikipeople-literals", {}),
    "paper-recipe": ("jf17k", {"recipe": "hyper2-paper"}),
}


def load(name):
    if name != "wiki-filtered":
        return kgzoo.load_data(name)
    people = kgzoo.load_data("wikipeople", drop_roles=True)
    splits = {split: facts.distinct() for split, facts in people.splits.items()}
    return replace(people, name=name, splits=splits)


def measure_run(given, name):
    torch.set_num_threads(1)
    data, options = RUNS[name]
    common = {"scorer": "hyper2", "device": given.device, "progress": False}
    run = kgzoo.train(load(data), out=given.out / name, resume=True, **common, **options)
    record = {
        "fact": run.evaluate(progress=False).to_dict(),
        "triple": run.evaluate(
            slots="head,tail,relation", filter="triple", progress=False
        ).to_dict(),
        "training_seconds": sum(epoch["seconds"] for epoch in run.history.epochs),
        "epochs": len(run.history.epochs),
        "curvature": float(run.model.scorer.entities.manifold.c.detach()),
    }
    (draft := given.out / f"{name}.new").write_text(json.dumps(record))
    draft.rename(draft.with_suffix(".json"))
    print(f"{name}: {record['fact']['metrics']['head_tail']['mrr']:.3f}", flush=True)


if __name__ == "__main__":
    given = arguments(
        __doc__,
        ("out", {"type": Path, "help": "a folder for the runs and results"}),
        ("--runs", {"nargs": "*", "choices": RUNS, "default": list(RUNS)}),
        ("--jobs", {"type": int, "default": torch.get_num_threads(), "help": "one thread each"}),
    )
    missing = [name for name in given.runs if not (given.out / f"{name}.json").exists()]
    with ProcessPoolExecutor(given.jobs, get_context("spawn")) as pool:
        for job in [pool.submit(measure_run, given, name) for name in missing]:
            job.result()
    print_tables({path.stem: json.loads(path.read_text()) for path in given.out.glob("*.json")})
