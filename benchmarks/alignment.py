"""Hits@1 on DBP15K, with 30% of the pairs given. Its ids give them away, so it is relabelled."""

from pathlib import Path

import numpy as np
import pandas as pd

import kgzoo
from measure import arguments, timed

GIVEN_SHARE = 0.3

given = arguments(
    __doc__,
    ("folder", {"type": Path, "help": "with graph1, graph2, pairs and names, as .tsv.gz"}),
    ("--names", {"nargs": "*", "default": [], "help": "such as names1-english names2"}),
    ("--seed", {"type": int, "default": 0}),
)
rng = np.random.default_rng(given.seed)


def read(name):
    path = given.folder / f"{name}.tsv.gz"
    table = pd.read_csv(path, sep="\t", header=None, quoting=3, keep_default_na=False)
    return table.sample(frac=1, random_state=rng)


first, second, pairs = map(read, ["graph1", "graph2", "pairs"])
count = 1 + max(first[[0, 2]].max(axis=None), second[[0, 2]].max(axis=None))
labels = np.array([f"Q{number}" for number in rng.permutation(count)], object)
facts = {
    name: [(labels[h], f"P{r}", labels[t]) for h, r, t in table.to_numpy()]
    for name, table in [("domain1", first), ("domain2", second)]
}
known, held_out = np.split(labels[pairs.to_numpy()], [int(GIVEN_SHARE * len(pairs))])
names = {labels[x]: str(name) for file in given.names for x, name in read(file).to_numpy()}
run = kgzoo.untrained(facts | {"alignment": known}, names=names or None, device="cpu")
result, seconds = timed(lambda: run.evaluate(pairs=held_out))
print(f"{result.metrics.round(3)}\n{seconds:.0f} s")

table, truth = run.matches(top=count), dict(held_out)
# The other entities may have counterparts that the benchmark does not list.
table = table[table.domain1.isin(truth) | table.domain2.isin(truth.values())]
table["right"] = [truth.get(x) == y for x, y in zip(table.domain1, table.domain2, strict=True)]
bands = table.groupby(pd.cut(table.probability, [0, 0.1, 0.5, 0.9, 1]), observed=True)
print(bands.agg(stated=("probability", "mean"), right=("right", "mean"), pairs=("right", "size")))
