"""Statements from a DataFrame."""

from collections.abc import Iterator

import pandas as pd

from kgzoo.data.reader import MAX_QUALIFIERS, Statement
from kgzoo.errors import KgzooError

_MAIN = ["head", "relation", "tail"]


def frame_statements(frame: pd.DataFrame) -> Iterator[Statement]:
    """Columns head, relation and tail; any other column is a role, absent where it is empty."""
    names = [str(name) for name in frame.columns]
    if any(names.count(name) != 1 for name in _MAIN):
        raise KgzooError(
            f"a DataFrame of facts needs the columns head, relation and tail, not {names}"
        )
    roles = [(column, name) for column, name in enumerate(names) if name not in _MAIN]
    if len(roles) > MAX_QUALIFIERS:
        raise KgzooError(f"a DataFrame of facts may have at most {MAX_QUALIFIERS} role columns")
    main = [names.index(name) for name in _MAIN]
    for index, cells in zip(frame.index, _text_rows(frame), strict=True):
        statement = [cells[column] for column in main]
        if "" in statement:
            raise KgzooError(f"row {index} of the DataFrame has no {_MAIN[statement.index('')]}")
        for column, role in roles:
            if cells[column]:
                statement += role, cells[column]
        yield statement


def frame_pairs(frame: pd.DataFrame) -> Iterator[tuple[str, str]]:
    if len(frame.columns) != 2:
        raise KgzooError(f"an alignment needs two columns, not {list(frame.columns)}")
    return ((first, second) for first, second in _text_rows(frame))


def _text_rows(frame: pd.DataFrame) -> Iterator[list[str]]:
    # A gap turns a column of integers into floats; 1990 must not become "1990.0".
    text = frame.convert_dtypes().astype("string").fillna("")
    return ([cell.strip() for cell in row] for row in text.to_numpy().tolist())
