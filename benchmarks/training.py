"""Times both recipes beside an epoch of the transcription, and scores the default on test."""

import json
import statistics

import kgzoo
from measure import arguments, kgzoo_command, timed
from transcription import Transcription, as_tuples

PAPER_EPOCHS = 800

given = arguments(
    __doc__,
    ("data", {"help": "the folder of JF17K, or of other tuples with a test split"}),
    ("run", {"help": "a new folder for the default recipe's run"}),
)
device = "--device", given.device

dataset = kgzoo.load_data(given.data, format="tuples")
sizes, facts = dataset.vocabulary.sizes, as_tuples(dataset.splits["train"])
baseline = Transcription(sizes.entities, sizes.relations).float().to(given.device)
optimizer = baseline.optimizer(30.0)
baseline.train_epoch(facts[:500], optimizer)  # warms up geoopt's scripted functions
_, baseline_epoch = timed(lambda: baseline.train_epoch(facts, optimizer))
print(f"transcription: {baseline_epoch:.1f} s an epoch")

for mode, epochs in ("never", 1), ("always", 4):
    options = {"recipe": "hyper2-paper", "epochs": epochs, "compile": mode, "valid_size": 0}
    run = kgzoo.train(given.data, format="tuples", device=given.device, **options)
    first, *later = (epoch["seconds"] for epoch in run.history.epochs)
    epoch = statistics.median(later or [first])
    print(
        f"hyper2-paper, --compile {mode}: {epoch:.1f} s an epoch, "
        f"{baseline_epoch / epoch:.1f}x; the first took {first:.1f} s"
    )

job = "--data", given.data, "--format", "tuples", "--scorer", "hyper2", "--aggregator", "min"
_, seconds, memory = kgzoo_command("train", *job, "--out", given.run, *device)
share = PAPER_EPOCHS * baseline_epoch / seconds
print(
    f"default, the whole command: {seconds:.0f} s, {memory:.2f} GB, "
    f"1/{share:.0f} of {PAPER_EPOCHS} baseline epochs"
)

for filter, slots in ("fact", ",".join(kgzoo.SLOTS)), ("triple", "head,tail,relation"):
    output, *_ = kgzoo_command(
        "evaluate", given.run, "--filter", filter, "--slots", slots, "--json", *device
    )
    result = json.loads(output)
    rows = result["metrics"] | {
        name: part["head_tail"] for name, part in result["by_arity"].items()
    }
    for group, metrics in rows.items():
        print(
            f"{filter:7}{group:13}",
            *(f"{name} {metrics[name]:.4f}" for name in ("mrr", "hits@1", "hits@3", "hits@10")),
        )
