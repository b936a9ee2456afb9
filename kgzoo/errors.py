"""The one error that users are meant to see."""

from collections.abc import Collection
from difflib import get_close_matches

_MOST_LISTED = 12


class KgzooError(Exception):
    """Bad input or a failed job. The message names the cause and stands without a traceback."""


def unknown(what: str, name: str, known: Collection[str]) -> KgzooError:
    """An error for a name that is not among `known`, with the names that may have been meant."""
    message = f"unknown {what} {name!r}"
    if not known:
        return KgzooError(f"{message}; there are none")
    if len(known) <= _MOST_LISTED:
        return KgzooError(f"{message}; choose from {', '.join(map(repr, known))}")
    if close := get_close_matches(name, known):
        return KgzooError(f"{message}; did you mean {' or '.join(map(repr, close))}?")
    return KgzooError(message)
