"""One question to a loaded run, in each slot, and many at once."""

import tempfile
from pathlib import Path

import numpy as np

import kgzoo
from measure import arguments, timed

QUESTIONS = 500


def main():
    given = arguments(__doc__, ("run", {"help": "a run with test facts"}))
    run = kgzoo.load(given.run, device=given.device)
    facts = list(run.dataset.vocabulary.decode(run.dataset.splits["test"]))
    facts = [facts[row] for row in np.random.default_rng(0).permutation(len(facts))]
    # The first question of each slot and arity also indexes the known facts.
    _, first = timed(lambda: run.predict(*facts[0][:2]))
    print(f"the first question: {first * 1000:.1f} ms")
    for slot, place in ("tail", 2), ("head", 0), ("relation", 1), ("qualifier", 4):
        asked = [[*x[:place], "?", *x[place + 1 :]] for x in facts if len(x) > place][:QUESTIONS]
        if not asked:
            continue
        seconds = [
            timed(lambda x=x: run.predict(*x[:3], zip(x[3::2], x[4::2], strict=True)))[1]
            for x in asked
        ]
        median, slow = 1000 * np.quantile(seconds, [0.5, 0.95])
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "asked.tsv")).write_text("\n".join(map("\t".join, asked)))
            _, together = timed(lambda x=file: run.predict_many(x, format="statements"))
        print(
            f"{slot:9}  median {median:.2f} ms, 95th percentile {slow:.2f} ms; "
            f"in one file, {together / len(asked) * 1000:.2f} ms each"
        )


if __name__ == "__main__":
    main()
