"""Writes a run's folder whole or not at all, and never over anything unasked."""

import itertools
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from kgzoo.errors import KgzooError

MANIFEST = "run.json"
VOCABULARY = "vocabulary.json"
WEIGHTS = "weights.safetensors"
FACTS = "facts.safetensors"


def free_name(path: Path) -> Path:
    """`path`, or else the first of `path-2`, `path-3`, ... that does not exist."""
    names = (path.with_name(f"{path.name}-{number}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], names) if not name.exists())


def check_destination(path: Path, overwrite: bool) -> None:
    """Fails now for whatever would stop a run from being saved at `path`."""
    with _explained(path):
        present = sorted(each.name for each in path.iterdir()) if path.exists() else []
        if foreign := [
            name for name in present if name not in (MANIFEST, VOCABULARY, WEIGHTS, FACTS)
        ]:
            raise KgzooError(
                f"{path} holds {foreign[0]}, which is not part of a run; choose another folder"
            )
        if present and not overwrite:
            raise KgzooError(
                f"{path} already holds a run; choose another --out, or pass --overwrite"
            )
        if path.resolve() == Path.cwd():
            raise KgzooError("a run needs a folder of its own, not the current one")
        tempfile.TemporaryFile(dir=next(filter(Path.exists, path.resolve().parents))).close()


def write_folder(path: Path, files: Mapping[str, bytes], overwrite: bool) -> None:
    check_destination(path, overwrite)
    target = path.resolve()
    staged, replaced = (
        target.with_name(f".{target.name}.{secrets.token_hex(4)}.{end}") for end in ("new", "old")
    )
    with _explained(path):
        try:
            staged.mkdir(parents=True)
            for name, content in files.items():
                (staged / name).write_bytes(content)
            if overwrite and target.exists():
                target.rename(replaced)
            elif target.exists():
                target.rmdir()  # fails unless it is still empty
            staged.rename(target)
        finally:
            if replaced.exists() and not target.exists():
                replaced.rename(target)
            for leftover in staged, replaced:
                shutil.rmtree(leftover, ignore_errors=True)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise KgzooError(f"cannot save a run at {path}: {error.strerror}") from error
