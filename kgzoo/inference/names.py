"""Puts names beside the labels in a table of results."""

import pandas as pd

from kgzoo.data.vocabulary import Labels, Vocabulary

_ENTITY_COLUMNS = "head", "tail", "label", "other", "domain1", "domain2"


def with_names(table: pd.DataFrame, vocabulary: Vocabulary) -> pd.DataFrame:
    """A column such as `head` is followed by `head_name`, if any label of its sort has a name."""
    sorts = dict.fromkeys(_ENTITY_COLUMNS, vocabulary.entities) | {"relation": vocabulary.relations}
    for column, labels in sorts.items():
        if column in table and not (column == "label" and "name" in table):
            _insert(table, column, f"{column}_name", labels)
    if "qualifiers" in table and table["qualifiers"].any():
        roles, entities = vocabulary.roles.metadata.names, vocabulary.entities.metadata.names
        if roles or entities:
            names = [
                [(roles.get(x, x), entities.get(y, y)) for x, y in own]
                for own in table["qualifiers"]
            ]
            table.insert(
                list(table).index("qualifiers") + 1,
                "qualifier_names",
                pd.Series(names, table.index),
            )
    return table


def with_label_names(table: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """`name` follows the column `label`, or comes first if the labels are the index."""
    _insert(table, "label", "name", labels)
    return table


def _insert(table: pd.DataFrame, column: str, name: str, labels: Labels) -> None:
    if names := labels.metadata.names:
        place, own = (
            (list(table).index(column) + 1, table[column]) if column in table else (0, table.index)
        )
        table.insert(place, name, pd.Series(list(map(names.get, own)), table.index, "str"))
