"""Times head/tail ranking of a saved HYPER² run beside the transcription, and compares ranks."""

import json
import random
import statistics
from collections import defaultdict

import kgzoo
from measure import arguments, kgzoo_command, timed
from transcription import as_tuples, from_hyper2

COLUMNS = {"head": 1, "tail": 2}
REPEATS = 3

given = arguments(
    __doc__,
    ("run", {"help": "a run on tuples or triples, with reciprocals and a test split"}),
    ("--sample", {"type": int, "default": 1000, "help": "queries that the transcription ranks"}),
)
command = "evaluate", given.run, "--slots", "head,tail", "--device", given.device, "--json"
outputs, walls, memories = zip(*(kgzoo_command(*command) for _ in range(REPEATS)), strict=True)
seconds = statistics.median(json.loads(output)["ranking_seconds"] for output in outputs)

run = kgzoo.load(given.run, device=given.device)
settings, test = run.settings.values, as_tuples(run.dataset.splits["test"])
baseline = from_hyper2(run.model.scorer, settings["aggregator"], settings["combine"])
known = defaultdict(list)
for fact in as_tuples(run.dataset.facts(*kgzoo.SPLITS)):
    for column in COLUMNS.values():
        known[column, fact[:column], fact[column + 1 :]].append(fact[column])


def baseline_rank(query):
    fact, column = test[query.fact], COLUMNS[query.slot]
    return baseline.rank(fact, column, known[column, fact[:column], fact[column + 1 :]])


result = run.evaluate(slots="head,tail")
queries = list(result.ranks.itertuples())
sample = random.Random(0).sample(queries, min(given.sample, len(queries)))
for query in sample[:10]:  # warms up geoopt's scripted functions
    baseline_rank(query)
ranks, sample_seconds = timed(lambda: [baseline_rank(query) for query in sample])
baseline_seconds = sample_seconds * len(queries) / len(sample)
equal = sum(rank == query.rank for rank, query in zip(ranks, sample, strict=True))

print(f"transcription: {baseline_seconds:.0f} s for {len(queries):,} queries, from {len(sample):,}")
print(f"equal ranks: {equal} of {len(sample)}, both in float32")
print(f"kgzoo evaluate: ranking {seconds:.2f} s, {baseline_seconds / seconds:.0f}x")
print(f"the whole command: {statistics.median(walls):.1f} s, {max(memories):.2f} GB")
in_process = result.ranking_seconds
print(f"Run.evaluate: {in_process:.2f} s, {baseline_seconds / in_process:.0f}x")
for slot in "relation", "qualifier":
    if slot == "relation" or len(run.dataset.splits["test"].qualifiers):
        other = run.evaluate(slots=slot)
        print(f"{slot}: {other.ranking_seconds:.2f} s for {len(other.ranks):,} queries")
