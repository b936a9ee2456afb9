"""How far `score --least` and `--probabilities` can be trusted, on a graph with planted errors."""

import random
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import kgzoo
from measure import arguments

WRONG_SHARE = 0.01


def planted_errors(facts, rng):
    """Half get any entity as head or tail, and half one that fills that slot elsewhere."""
    entities, fillers = sorted({label for fact in facts for label in fact[::2]}), defaultdict(list)
    for head, relation, tail, *_ in facts:
        fillers[relation, 0].append(head)
        fillers[relation, 2].append(tail)
    wrong = set()
    for number, fact in enumerate(rng.sample(facts, int(len(facts) * WRONG_SHARE))):
        place = rng.choice([0, 2])
        other = rng.choice(entities if number % 2 else fillers[fact[1], place])
        wrong.add((*fact[:place], other, *fact[place + 1 :]))
    return wrong - set(facts)


def write(path, facts):
    path.write_text("".join("\t".join(fact) + "\n" for fact in facts))
    return path


def show_reliability(name, chances, true, edges):
    table = pd.DataFrame({"stated": np.asarray(chances), "true": np.asarray(true)})
    bands = table.groupby(pd.cut(table.stated, edges), observed=True)
    print(f"\n{name}\n{bands.mean().round(3).assign(count=bands.size())}")


def main(folder):
    given = arguments(__doc__, ("data", {"help": "a dataset, of which train is used"}))
    dataset, rng = kgzoo.load_data(given.data), random.Random(1)
    facts = list(map(tuple, dataset.vocabulary.decode(dataset.splits["train"])))
    wrong = planted_errors(facts, rng)
    run = kgzoo.train(
        write(folder / "all.tsv", facts + sorted(wrong)), recipe="default", device=given.device
    )

    keys = {(*fact[:3], *sorted(fact[3:])) for fact in wrong}

    def are_wrong(table):
        rows = table.itertuples()
        return [(x.head, x.relation, x.tail, *sorted(sum(x.qualifiers, ()))) in keys for x in rows]

    scored = run.score(probabilities=True)
    lists = {"plausibility": run.score(least=100), "score": scored.nsmallest(100, "score")}
    for column, listed in lists.items():
        area = 1 - roc_auc_score(are_wrong(scored), scored[column])
        print(f"by {column}: {sum(are_wrong(listed))} errors among 100, ROC-AUC {area:.2f}")

    # As if the test facts were the user's own split, so that they are not hidden as known.
    run = replace(run, dataset=replace(run.dataset, held_out=()))
    test = list(run.dataset.vocabulary.decode(run.dataset.splits["test"]))
    asked = write(folder / "asked.tsv", [[*fact[:2], "?", *fact[3:]] for fact in test])
    answers = run.predict_many(asked, top=100, probabilities=True)
    right = answers.label == np.array([fact[2] for fact in test])[answers.question - 1]
    show_reliability("Answers", answers.probability, right, [0, 0.01, 0.1, 0.3, 0.6, 1])

    names, altered = run.dataset.vocabulary.entities.names, [list(fact) for fact in test]
    for fact in altered:
        fact[rng.choice([0, 2])] = rng.choice(names)
    chances = run.score(write(folder / "mixed.tsv", test + altered), probabilities=True).probability
    show_reliability("Facts", chances, np.arange(len(chances)) < len(test), [0, 0.1, 0.5, 0.9, 1])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
