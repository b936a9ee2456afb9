"""How well `--probabilities` agrees with how often an answer or a fact is true."""

import random
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import kgzoo
from measure import arguments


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
    run = kgzoo.train(write(folder / "all.tsv", facts), recipe="default", device=given.device)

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
