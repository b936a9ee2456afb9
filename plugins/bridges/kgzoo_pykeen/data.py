"""Data in both directions. Ids stay as they are."""

from typing import Any

from pykeen import datasets
from pykeen.triples import CoreTriplesFactory, TriplesFactory

from kgzoo import Dataset, KgzooError, unknown


def from_pykeen(source: Any) -> Dataset:
    """`source` is a dataset's name, a `Dataset` or a `TriplesFactory`."""
    name = f"PyKEEN's {type(source).__name__}"
    factories: dict[str, Any]
    try:
        if isinstance(source, str):
            resolver = datasets.dataset_resolver
            if resolver.normalize(source) not in resolver.options:
                raise unknown("PyKEEN dataset", source, resolver.lookup_dict)
            name, source = f"pykeen:{source}", resolver.make(source)
        if isinstance(source, datasets.Dataset):
            factories = {
                "train": source.training,
                "valid": source.validation,
                "test": source.testing,
            }
        elif isinstance(source, CoreTriplesFactory):
            factories = {"train": source}
        else:
            raise KgzooError(f"{name} is neither a Dataset nor a TriplesFactory")
    except OSError as error:
        raise KgzooError(f"PyKEEN could not fetch {name}: {error}") from error
    train = factories["train"]
    return Dataset.from_ids(
        name,
        _labels(getattr(train, "entity_id_to_label", {}), train.num_entities),
        _labels(getattr(train, "relation_id_to_label", {}), train.real_num_relations),
        {
            split: each.mapped_triples
            for split, each in factories.items()
            if each is not None and each.num_triples
        },
    )


def to_triples_factory(
    dataset: Dataset,
    split: str = "train",
    *,
    create_inverse_triples: bool = False,
    drop_qualifiers: bool = False,
) -> TriplesFactory:
    if split not in dataset.splits:
        raise unknown("split", split, dataset.splits)
    facts, words = dataset.splits[split], dataset.vocabulary
    if len(facts.qualifiers) and not drop_qualifiers:
        raise KgzooError("PyKEEN has no qualifiers; pass drop_qualifiers=True for the main triples")
    return TriplesFactory(
        facts.main_triples().distinct().triples,
        dict(words.entities),
        dict(words.relations),
        create_inverse_triples=create_inverse_triples,
    )


def _labels(by_id: dict[int, str], count: int) -> list[str]:
    return [str(by_id.get(index, index)) for index in range(count)]
