"""The figures that matter on a GPU. The device is warm when each is timed."""

import kgzoo
from measure import arguments, timed

given = arguments(
    __doc__,
    ("--tuples", {"default": "jf17k", "help": "a dataset with qualifiers"}),
    ("--triples", {"default": "fb15k237"}),
    ("--batch-size", {"type": int, "default": 64_000, "help": "for ComplEx"}),
)


def warm(work):
    work()
    return timed(work)


def later_epoch(data, **options):
    """The first epoch may include compiling."""
    run = kgzoo.train(data, epochs=2, valid_size=0, device=given.device, **options)
    return run.history.epochs[1]["seconds"]


tuples, triples = kgzoo.load_data(given.tuples), kgzoo.load_data(given.triples)

run = kgzoo.untrained(tuples, scorer="hyper2", dim=100, device=given.device)
for slots in ("head", "tail"), kgzoo.SLOTS:
    _, seconds = warm(lambda x=slots: run.evaluate(slots=x))
    print(f"HYPER², d=100, ranking {', '.join(slots)}: {seconds:.2f} s")

_, seconds = timed(lambda: kgzoo.train(tuples, scorer="hyper2", device=given.device))
print(f"HYPER², the whole training: {seconds:.1f} s")

for mode in "never", "always":
    seconds = later_epoch(tuples, recipe="hyper2-paper", compile=mode)
    print(f"hyper2-paper, --compile {mode}: {seconds:.2f} s an epoch")

options = {"scorer": "complex", "relation_weight": 0, "group_size": 50, "negatives": 50}
seconds = later_epoch(triples, batch_size=given.batch_size, **options)
print(f"ComplEx, 200 reals, 100 negatives: {len(triples.splits['train']) / seconds:,.0f} facts/s")
