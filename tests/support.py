"""Small random graphs and models."""

import random

import pandas as pd
import torch

import kgzoo
from kgzoo.data.vocabulary import Sizes, Vocabulary
from kgzoo.model.model import Model
from kgzoo.registry.settings import resolve

CPU = torch.device("cpu")


def random_statements(count, seed=0, entities=12, relations=3, widths=(0, 0, 1, 2, 3)):
    """So few labels that facts often share a main triple or a question."""
    rng = random.Random(seed)
    statements = []
    for _ in range(count):
        fact = [
            f"n{rng.randrange(entities)}",
            f"p{rng.randrange(relations)}",
            f"n{rng.randrange(entities)}",
        ]
        if statements and rng.random() < 0.5:
            fact = list(rng.choice(statements))
            index = rng.choice([0, 2, len(fact) - 1])
            fact[index] = f"n{rng.randrange(entities)}"
        else:
            for _ in range(rng.choice(widths)):
                fact += f"role{rng.randrange(2)}", f"n{rng.randrange(entities)}"
        statements.append(fact)
    return statements


def write_splits(folder, **splits):
    folder.mkdir(exist_ok=True)
    for name, statements in splits.items():
        (folder / f"{name}.txt").write_text("".join("\t".join(fact) + "\n" for fact in statements))
    return folder


def frame(*triples):
    return pd.DataFrame(triples, columns=["head", "relation", "tail"])


def decoded(source, split="train", **options):
    dataset = kgzoo.load_data(source, **options)
    return list(dataset.vocabulary.decode(dataset.splits[split]))


def facts_of(run, split):
    return {canonical(fact) for fact in run.dataset.vocabulary.decode(run.dataset.splits[split])}


def canonical(fact):
    """Equal for facts that differ only in the order of their qualifiers."""
    return (*fact[:3], *sorted(zip(fact[3::2], fact[4::2], strict=True)))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def encoded(statements):
    vocabulary = Vocabulary()
    return vocabulary.encode(statements), vocabulary


def scatter_weights(model, norm=0.6, seed=0):
    """Random weights, with tangent vectors of about this norm."""
    generator = torch.Generator().manual_seed(seed)
    for table in model.scorer.modules():
        if isinstance(table, kgzoo.Table):
            weight = table.weight.data.normal_(generator=generator)
            if table.manifold is not None:
                weight *= norm / weight.norm(dim=1, keepdim=True)
                weight *= torch.empty_like(weight[:, :1]).uniform_(0.9, 1, generator=generator)
            else:
                weight.clamp_(-1, 1)
    return model


def random_model(sizes=None, norm=0.6, dtype=torch.float64, **options):
    counts = vars(sizes or Sizes(12, 3, 2))
    names = {sort: list(map(str, range(count))) for sort, count in counts.items()}
    vocabulary = Vocabulary.from_names(names)
    dataset = kgzoo.Dataset("random", vocabulary, {"train": vocabulary.encode([("0", "0", "0")])})
    model = Model(resolve({"dim": 5, "recipe": "default", **options}), dataset, CPU)
    model.scorer.to(dtype)
    return scatter_weights(model, norm)


def weights(run):
    return run.model.scorer.state_dict()


def same_weights(first, second):
    return all(
        torch.equal(tensor, weights(second)[name]) for name, tensor in weights(first).items()
    )


def typed_graph(seed=0, people=240):
    """People like works of their own taste, which shows in the relation that they fill."""
    rng = random.Random(seed)
    triples = set()
    for person in range(people):
        taste = person % 4
        for _ in range(8):
            triples.add((f"person{person}", "likes", f"work{4 * rng.randrange(20) + taste}"))
        for _ in range(5):
            triples.add((f"person{person}", f"attends{taste}", f"club{rng.randrange(12)}"))
        friend = f"person{rng.randrange(people)}"
        triples |= {(f"person{person}", "knows", friend), (friend, "knows", f"person{person}")}
    return frame(*sorted(triples))


def family_graph(seed=0, people=450):
    """A person lives where their mother does, and is a citizen of that town's land."""
    rng, rows = random.Random(seed), []
    for person in range(people):
        town = rng.randrange(60)
        rows += [
            (f"person{person}", "child_of", f"mother{person}", None),
            (f"mother{person}", "lives_in", f"town{town}", None),
            (f"person{person}", "lives_in", f"town{town}", None),
            (f"person{person}", "citizen_of", f"land{town % 7}", f"town{town}"),
        ]
    return pd.DataFrame(rows, columns=["head", "relation", "tail", "registered_in"])


def read_tsv(path):
    return [tuple(line.split("\t")) for line in path.read_text("utf-8").splitlines()]


def domain_labels(folder):
    """The entities of each domain, from the files alone."""
    return [
        {
            label
            for fact in read_tsv(folder / f"domain{domain}.tsv")
            for label in (fact[0], *fact[2::2])
        }
        for domain in (1, 2)
    ]


def plain_graph(count=400, seed=0, entities=60):
    """Triples of which no two join the same entities."""
    rng = random.Random(seed)
    pairs = rng.sample([(a, b) for a in range(entities) for b in range(a)], count)
    relations = "treats", "causes", "binds", "resembles"
    return [(f"N{a}", rng.choice(relations), f"N{b}") for a, b in (rng.sample(x, 2) for x in pairs)]


def as_text(rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def annotated_graph(entities=60):
    """With weights, false facts and types."""
    table = frame(*plain_graph(900, entities=entities))
    table = table.assign(weight=table.index % 7 + 1, label=table.index % 4 > 0)
    return kgzoo.load_data(table, types={f"N{n}": f"kind {n % 3}" for n in range(50)})
