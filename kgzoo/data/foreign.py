"""Data that another library holds, through the `source` plugin of that library's name."""

from pathlib import Path
from typing import Any

from kgzoo.registry.discovery import components, find


def adapted(source: Any) -> Any:
    """A `Dataset` for `LIBRARY:NAME` or for one of that library's objects; else `source` itself."""
    if isinstance(source, str):
        library, colon, name = source.partition(":")
        libraries, given = [library] * (bool(colon) and not Path(source).exists()), name
    else:
        libraries = [each.__module__.partition(".")[0] for each in type(source).__mro__]
        given = source
    for part in components("source"):
        if part.name in libraries:
            return find("source", part.name).component.load()(given)
    return source
