"""A small synthetic graph of people, places and studies, from a seeded generator.

Places nest (city, region, country), and so do subjects (field, discipline). A city has one
institute per discipline, and people study in their own city. So the `field` qualifier decides
where a person `studied_at`: without it, three institutes are equally likely.
"""

import random
from itertools import product

from kgzoo.data.reader import Statement

DEMO_NAME = "the synthetic demo graph"

_COUNTRIES = ("Amberland", "Cobaltia", "Jadeland")
_REGIONS = ("North", "South")
_TOWNS = ("Harbour", "Bridge")
_FIELDS = {
    "Science": ("physics", "chemistry", "biology"),
    "Arts": ("painting", "music", "theatre"),
    "Letters": ("history", "poetry", "philosophy"),
}
_RESIDENTS_PER_CITY = 20
_VALID_SHARE = _TEST_SHARE = 0.1


def demo_splits(seed: int = 0) -> dict[str, list[Statement]]:
    """The hierarchy and everyone's birthplace are in train; the other facts are split."""
    rng = random.Random(seed)
    backbone: list[Statement] = [
        (field, "branch_of", discipline) for discipline in _FIELDS for field in _FIELDS[discipline]
    ]
    personal: list[Statement] = []
    for country, side in product(_COUNTRIES, _REGIONS):
        region = f"{side} {country}"
        backbone.append((region, "part_of", country))
        for town in _TOWNS:
            city = f"{region} {town}"
            backbone.append((city, "part_of", region))
            backbone += [(_institute(city, name), "located_in", city) for name in _FIELDS]
            for _ in range(_RESIDENTS_PER_CITY):
                person = f"Student {sum(fact[1] == 'born_in' for fact in backbone) + 1}"
                backbone.append((person, "born_in", city))
                personal += [(person, "lives_in", region), (person, "citizen_of", country)]
                personal += [
                    (person, "studied_at", _institute(city, name), "field", rng.choice(fields))
                    for name, fields in _FIELDS.items()
                ]
    rng.shuffle(personal)
    test_end = round(len(personal) * _TEST_SHARE)
    valid_end = test_end + round(len(personal) * _VALID_SHARE)
    return {
        "train": backbone + personal[valid_end:],
        "valid": personal[test_end:valid_end],
        "test": personal[:test_end],
    }


def _institute(city: str, discipline: str) -> str:
    return f"{city} Institute of {discipline}"
