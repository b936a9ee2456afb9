"""Times the ranking of a saved HYPER² run beside the transcription, and compares ranks."""

import json
import random
from collections import defaultdict

import kgzoo
from measure import arguments, kgzoo_command, timed
from transcription import as_tuples, from_hyper2

COLUMNS = {"head": 1, "tail": 2, "qualifier": 3}

given = arguments(
    __doc__,
    ("run", {"help": "a run on tuples or triples, with reciprocals and a test split"}),
    ("--sample", {"type": int, "default": 1000, "help": "queries that the transcription ranks"}),
    ("--rounds", {"type": int, "default": 3}),
)
run = kgzoo.load(given.run, device=given.device)
settings, test = run.settings.values, as_tuples(run.dataset.splits["test"])
baseline = from_hyper2(run.model.scorer, settings["aggregator"], settings["combine"])
known = defaultdict(list)
for fact in as_tuples(run.dataset.facts(*kgzoo.SPLITS)):
    for column in range(1, len(fact)):
        known[column, fact[:column], fact[column + 1 :]].append(fact[column])


def baseline_rank(query):
    fact, column = test[query.fact], COLUMNS[query.slot] + query.position
    return baseline.rank(fact, column, known[column, fact[:column], fact[column + 1 :]])


def compare(slots):
    ranks = run.evaluate(slots=slots).ranks
    queries = list(ranks.assign(position=ranks.groupby(["fact", "slot"]).cumcount()).itertuples())
    sample = random.Random(0).sample(queries, min(given.sample, len(queries)))
    for query in sample[:10]:  # warms up torch
        baseline_rank(query)

    # The three take turns, so that a change in the machine's speed meets them alike.
    command = "evaluate", given.run, "--slots", slots, "--device", given.device, "--json"
    for _ in range(given.rounds):
        theirs, sample_seconds = timed(lambda: [baseline_rank(query) for query in sample])
        slow = sample_seconds * len(queries) / len(sample)
        output, wall, memory = kgzoo_command(*command)
        cli = json.loads(output)["ranking_seconds"]
        api = run.evaluate(slots=slots).ranking_seconds
        print(
            f"{slots}: transcription {slow:.0f} s; kgzoo evaluate {cli:.2f} s, {slow / cli:.0f}x "
            f"({wall:.1f} s and {memory:.2f} GB in all); "
            f"Run.evaluate {api:.2f} s, {slow / api:.0f}x"
        )
    equal = sum(rank == query.rank for rank, query in zip(theirs, sample, strict=True))
    print(f"{len(queries):,} queries; of {len(sample):,}, {equal} ranks are equal in float32")


compare("head,tail")
if len(run.dataset.splits["test"].qualifiers):
    compare("qualifier")
relations = run.evaluate(slots="relation")
print(f"relation: {relations.ranking_seconds:.2f} s for {len(relations.ranks):,} queries")
