"""True links among the best 100 between two graphs that have 30% of their entities aligned."""

import numpy as np
import pandas as pd

import kgzoo
from measure import arguments, timed

given = arguments(
    __doc__,
    ("data", {"help": "the graph from which both are made"}),
    ("--size", {"type": int, "default": 3000, "help": "entities in each graph"}),
    ("--aligned", {"type": float, "default": 0.3}),
    ("--twins", {"action": "store_true", "help": "the same entities, each with 60%% of the facts"}),
    ("--merged", {"action": "store_true", "help": "also train the default for one graph"}),
    ("--seed", {"type": int, "default": 0}),
)
rng = np.random.default_rng(given.seed)
dataset = kgzoo.load_data(given.data)
triples = np.unique(dataset.facts(*dataset.splits).triples.numpy(), axis=0)
drawn, size = rng.permutation(len(dataset.vocabulary.entities)), given.size
shared = round(given.aligned * size)
members = [drawn[:size], np.concatenate([drawn[:shared], drawn[size : 2 * size - shared]])]
graphs, original = {}, {}
for name, ids in zip(
    ("domain1", "domain2"), members[:1] * 2 if given.twins else members, strict=True
):
    labels = {x: f"Q{rng.integers(10**15)}" for x in ids} | {x: f"S{x}x" for x in drawn[:shared]}
    original |= {label: x for x, label in labels.items()}
    kept = np.isin(triples[:, ::2], ids).all(1) & (
        rng.random(len(triples)) < (0.6 if given.twins else 1)
    )
    graphs[name] = [(labels[h], f"P{r}", labels[t]) for h, r, t in rng.permutation(triples[kept])]
truth = set(map(tuple, triples.tolist()))


def show(method, table, seconds):
    rows = table[["head", "relation", "tail"]].to_numpy()
    true = sum((original[h], int(r[1:]), original[t]) in truth for h, r, t in rows)
    promised = f", with {table.probability.sum():.0f} promised" if "probability" in table else ""
    print(f"{method}: {true} of {len(table)}{promised}; {seconds:.0f} s", flush=True)


def merged_links():
    """Each entity's best answers in the other graph, for the questions that it has one for."""
    run = kgzoo.train([*graphs["domain1"], *graphs["domain2"]], progress=False)
    own = [{x for h, _, t in facts for x in (h, t)} for facts in graphs.values()]
    tables = []
    for facts, here, there in zip(graphs.values(), own, own[::-1], strict=True):
        questions = sorted({(h, r, "?") for h, r, _ in facts if h not in there})
        tables.append(
            run.predict_many(questions, top=3, candidates=sorted(there - here), probabilities=True)
        )
    table = pd.concat(tables).nlargest(100, "probability")
    return table.assign(tail=table.label).drop(columns="probability")


run = kgzoo.train(graphs, progress=False)
show("links", *timed(lambda: run.links(top=100)))
show("links --by-score", *timed(lambda: run.links(top=100, by_score=True)))
if given.merged:
    show("merged", *timed(merged_links))
