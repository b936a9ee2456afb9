"""Final fits of the roles recipes. A second call goes on from checkpoints and finished results."""

import json
from pathlib import Path
from statistics import fmean, stdev

import kgzoo
from measure import arguments, timed

RECIPES = {
    "jf17k": "roles-jf17k",
    "jf17k-clean": "roles-jf17k",
    "wikipeople": "roles-wikipeople",
    "wd50k": "roles-wd50k",
}
FIGURES = "mrr", "hits@1", "hits@10", "all-entity mrr", "new facts' mrr", "scorer's mrr"
COSTS = "million numbers", "minutes to train", "minutes to rank"


def measure(given, data, seed, out):
    options = {"recipe": RECIPES[data], "train_on": "train+valid", "seed": seed}
    run, seconds = timed(
        lambda: kgzoo.train(data, out=out, resume=True, device=given.device, **options)
    )
    result = run.evaluate(slots="head,tail,qualifier")
    splits, ends = run.dataset.splits, result.ranks.query("slot != 'qualifier'")
    is_new = ~splits["test"].isin(splits["train"]).numpy()[ends["fact"]]
    modules = run.model.scorer, run.model.reranking.reranker
    run.model = run.model.without_reranker()
    return {
        **result.metrics.loc["head_tail"].to_dict(),
        "all-entity mrr": result.metrics.mrr["all_entities"],
        "new facts' mrr": (1 / ends["rank"][is_new]).mean(),
        "scorer's mrr": run.evaluate(slots="head,tail").metrics.mrr["head_tail"],
        "million numbers": sum(x.numel() for m in modules for x in m.state_dict().values()) / 1e6,
        "minutes to train": seconds / 60,
        "minutes to rank": result.ranking_seconds / 60,
    }


def report(given):
    header = "Data", "Seeds", *FIGURES, *COSTS
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for data in RECIPES:
        if records := [json.loads(x.read_text()) for x in given.out.glob(f"{data}.*.json")]:
            cells = [f"{fmean(x[name] for x in records):.4f}".removeprefix("0") for name in FIGURES]
            if len(records) > 1:
                cells[0] += " ± " + f"{stdev(x['mrr'] for x in records):.4f}".removeprefix("0")
            cells += [f"{fmean(x[name] for x in records):.1f}" for name in COSTS]
            print(f"| `{data}` | {len(records)} |", " | ".join(cells), "|")


if __name__ == "__main__":
    given = arguments(
        __doc__,
        ("out", {"type": Path, "help": "a folder for the runs and results"}),
        ("--data", {"nargs": "*", "choices": RECIPES, "default": list(RECIPES)}),
        ("--seeds", {"nargs": "+", "type": int, "default": [0, 1, 2]}),
    )
    for seed in given.seeds:
        for data in given.data:
            if not (path := given.out / f"{data}.{seed}.json").exists():
                record = measure(given, data, seed, path.with_suffix(""))
                path.with_suffix(".new").write_text(json.dumps(record))
                path.with_suffix(".new").rename(path)
    report(given)
