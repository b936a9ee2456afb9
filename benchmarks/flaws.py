"""Plants gaps, errors and duplicates in a graph, and counts how many of them are found."""

import random
from collections import Counter, defaultdict

import kgzoo
from measure import arguments, timed

ERRORS, TWINS, FEWEST_FACTS_OF_A_TWIN = 250, 50, 6


def run_on(facts, names=None):
    """The three commands read only the run's facts, so it need not be trained."""
    dataset = kgzoo.Dataset.from_statements("planted", {"train": facts})
    return kgzoo.untrained(dataset, names=names or None, scorer="hyper2", dim=2, device="cpu")


def triples(table):
    return list(zip(table["head"], table["relation"], table["tail"], strict=True))


def gaps(facts, rng):
    every = sorted({fact[:3] for fact in facts})
    removed = set(rng.sample(every, len(every) // 10))
    run = run_on([fact for fact in facts if fact[:3] not in removed])
    table, seconds = timed(lambda: run.links(top=100, progress=False))
    found = sum(fact in removed for fact in triples(table))
    print(f"links: {found} of 100, with {table.probability.sum():.0f} promised; {seconds:.0f} s")


def errors(facts, rng):
    tails, known, wrong = defaultdict(list), {fact[:3] for fact in facts}, {}
    for _, relation, tail, *_ in facts:
        tails[relation].append(tail)
    kinds = {
        "any tail": lambda h, r, t: (h, r, rng.choice(facts)[2]),
        "any head": lambda h, r, t: (rng.choice(facts)[0], r, t),
        "a usual tail": lambda h, r, t: (h, r, rng.choice(tails[r])),
        "another relation": lambda h, r, t: (h, rng.choice(list(tails)), t),
        "swapped ends": lambda h, r, t: (t, r, h),
    }
    for number, (kind, alter) in enumerate(kinds.items(), 1):
        while len(wrong) < ERRORS * number // len(kinds):
            fact = rng.choice(facts)
            if (triple := alter(*fact[:3])) not in known:
                wrong.setdefault(triple, (kind, fact[3:]))
    run = run_on(facts + [(*triple, *rest) for triple, (_, rest) in wrong.items()])
    table, seconds = timed(lambda: run.audit(top=ERRORS))
    found = [wrong[fact][0] if fact in wrong else None for fact in triples(table)]
    counts = dict(Counter(filter(None, found)))
    first = sum(map(bool, found[:100]))
    print(f"audit: {first} of 100, {sum(counts.values())} of {ERRORS} {counts}; {seconds:.0f} s")


def twins(facts, names, rng):
    mentions = Counter(label for fact in facts for label in fact[::2])
    frequent = sorted(x for x, count in mentions.items() if count >= FEWEST_FACTS_OF_A_TWIN)
    others = {label: f"{label}0" for label in rng.sample(frequent, TWINS)}
    spellings = (
        str.upper,
        lambda name: ", ".join(name.split(" ", 1)[::-1]),
        lambda name: name[:-2] + name[-1:],
        lambda name: f"{name[:1]}. {name.partition(' ')[2] or name[1:]}",
        lambda name: f"item {rng.randrange(10**6)}",
    )
    names = names | {
        other: spellings[number % len(spellings)](names[label])
        for number, (label, other) in enumerate(others.items())
        if label in names
    }
    facts = [tuple(others.get(x, x) if rng.random() < 0.5 else x for x in fact) for fact in facts]
    table, seconds = timed(lambda: run_on(facts, names).duplicates(top=TWINS))
    listed = set(map(frozenset, zip(table.label, table.other, strict=True)))
    found = [frozenset(pair) in listed for pair in others.items()]
    unrelated = sum(found[len(spellings) - 1 :: len(spellings)])
    apart = f", {unrelated} of the 10 with unrelated names" if names else ", with no names"
    print(f"duplicates: {sum(found)} of {TWINS}{apart}; {seconds:.0f} s")


if __name__ == "__main__":
    given = arguments(
        __doc__,
        ("data", {"help": "a dataset, of which train is used"}),
        ("--names", {"help": "a file of its entities' names"}),
        ("--seed", {"type": int, "default": 0}),
    )
    dataset = kgzoo.load_data(given.data, names=given.names)
    facts = sorted(set(map(tuple, dataset.vocabulary.decode(dataset.splits["train"]))))
    gaps(facts, random.Random(given.seed))
    errors(facts, random.Random(given.seed))
    twins(facts, dict(dataset.vocabulary.entities.metadata.names), random.Random(given.seed))
