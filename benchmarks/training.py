"""Times both recipes beside an epoch of the transcription."""

import statistics

import kgzoo
from measure import arguments, kgzoo_command, timed
from transcription import Transcription, as_tuples

PAPER_EPOCHS = 800

given = arguments(
    __doc__,
    ("data", {"help": "jf17k, or a folder of other tuples"}),
    ("run", {"help": "a new folder for the run of the recipe hyper2"}),
)
device = "--device", given.device

dataset = kgzoo.load_data(given.data, format="tuples")
sizes, facts = dataset.vocabulary.sizes, as_tuples(dataset.splits["train"])
baseline = Transcription(sizes.entities, sizes.relations).float().to(given.device)
optimizer = baseline.optimizer(30.0)
baseline.train_epoch(facts[:500], optimizer)  # warms up torch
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
    f"hyper2, the whole command: {seconds:.0f} s, {memory:.2f} GB, "
    f"1/{share:.0f} of {PAPER_EPOCHS} baseline epochs"
)
