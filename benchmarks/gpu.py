"""The figures that matter on a GPU. The device is warm when each is timed."""

import kgzoo
from measure import arguments, timed

MODES = "never", "always"

given = arguments(
    __doc__,
    ("--tuples", {"default": "jf17k", "help": "a dataset with qualifiers"}),
    ("--triples", {"default": "fb15k237"}),
    ("--recipes", {"default": "hyper2,roles,hyper2-paper", "help": "to train on the tuples"}),
    ("--batch-size", {"type": int, "default": 64_000, "help": "for ComplEx"}),
)


def warm(work):
    work()
    return timed(work)


def epoch_seconds(data, **options):
    """Of the first epoch, which includes any compiling, and of the second."""
    run = kgzoo.train(data, epochs=2, valid_size=0, reranker="none", device=given.device, **options)
    return [epoch["seconds"] for epoch in run.history.epochs]


tuples, triples = kgzoo.load_data(given.tuples), kgzoo.load_data(given.triples)

run = kgzoo.untrained(tuples, scorer="hyper2", dim=100, device=given.device)
for slots in ("head", "tail"), kgzoo.SLOTS:
    _, seconds = warm(lambda x=slots: run.evaluate(slots=x))
    print(f"HYPER², d=100, ranking {', '.join(slots)}: {seconds:.2f} s")

for recipe in given.recipes.split(","):
    (_, eager), (first, later) = (epoch_seconds(tuples, recipe=recipe, compile=x) for x in MODES)
    print(f"{recipe}: {eager:.2f} s an epoch; {later:.2f} s after {first - later:.0f} s compiling")

options = {"scorer": "complex", "relation_weight": 0, "group_size": 50, "negatives": 50}
_, seconds = epoch_seconds(triples, batch_size=given.batch_size, **options)
print(f"ComplEx, 200 reals, 100 negatives: {len(triples.splits['train']) / seconds:,.0f} facts/s")
