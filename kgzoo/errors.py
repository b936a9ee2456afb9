"""The errors that users are meant to see."""

__lazy_modules__ = ["rapidfuzz", "torch"]

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from rapidfuzz import fuzz, process

_MOST_LISTED = 12
_MOST_SUGGESTED = 3
_LEAST_LIKENESS = 60


class KgzooError(Exception):
    """Bad input or a failed job. The message names the cause and stands without a traceback."""


class FolderInUse(KgzooError):
    """Another process is writing the folder."""


class Diverged(KgzooError):
    """Weights or scores are no longer finite."""

    run: Any = None
    """From `train`: the run with its best weights, if any had been validated."""


def is_out_of_memory(error: BaseException) -> bool:
    # Only torch's CPU allocator has no type of its own, so it is known by its name.
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or (
        type(error) is RuntimeError and "DefaultCPUAllocator: " in str(error)
    )


def unknown(what: str, name: str, known: Collection[str]) -> KgzooError:
    """An error for a name that is not among `known`, with the names that may have been meant."""
    message = f"unknown {what} {name!r}"
    if not known:
        return KgzooError(f"{message}; there are none")
    if len(known) <= _MOST_LISTED:
        return KgzooError(f"{message}; choose from {', '.join(map(repr, known))}")
    if close := _near_matches(name, known):
        return KgzooError(f"{message}; did you mean {' or '.join(map(repr, close))}?")
    return KgzooError(message)


def _near_matches(name: str, known: Collection[str]) -> list[str]:
    # People often type a surname, or the last part of an IRI.
    part = name.casefold()
    holders = sorted((each for each in known if part in each.casefold()), key=len)
    alike = process.extract(
        name, list(known), scorer=fuzz.ratio, processor=str.casefold, score_cutoff=_LEAST_LIKENESS
    )
    matches = dict.fromkeys([*holders[: _MOST_SUGGESTED - 1], *(match for match, *_ in alike)])
    return list(matches)[:_MOST_SUGGESTED]


@contextmanager
def quietly() -> Iterator[None]:
    """Holds back the notes and warnings of trainings that the user did not ask for by name."""
    log = logging.getLogger("kgzoo")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)
