"""Random graphs of a given shape, for timing."""

import torch

import kgzoo
from kgzoo.data.vocabulary import Vocabulary


def random_graph(entities, facts, relations=100, qualifiers=0, hubs=False, test=1000):
    """A fact has up to `qualifiers`. With `hubs`, half of the mentions go to 0.1% of entities."""
    generator = torch.Generator().manual_seed(0)

    def draw(population, *shape, skew=1):
        shares = torch.rand(shape, generator=generator, dtype=torch.float64)
        return (shares**skew * population).long()

    def table(count):
        skew, widths = 10 if hubs else 1, draw(qualifiers + 1, count)
        head, tail = draw(entities, 2, count, skew=skew)
        total = int(widths.sum())
        pairs = torch.stack([draw(roles, total), draw(entities, total, skew=skew)], 1)
        triples = torch.stack([head, draw(relations, count), tail], 1)
        return kgzoo.FactTable.sorting_qualifiers(triples, pairs, widths)

    roles = 2 * qualifiers
    sizes = {"entities": entities, "relations": relations, "roles": roles}
    names = {sort: [f"{sort[:3]}{n}" for n in range(size)] for sort, size in sizes.items()}
    splits = {"train": table(facts), "test": table(test)}
    return kgzoo.Dataset("synthetic", Vocabulary.from_names(names), splits)
