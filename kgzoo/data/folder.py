"""Writes a folder whole or not at all, and never over anything unasked."""

import itertools
import secrets
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kgzoo.errors import KgzooError


def free_name(path: Path) -> Path:
    """`path`, or else the first of `path-2`, `path-3`, ... that does not exist."""
    names = (path.with_name(f"{path.name}-{number}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], names) if not name.exists())


@dataclass(frozen=True)
class FolderKind:
    """A kind of output, such as "a run". A folder with any other file is never replaced."""

    what: str
    files: Collection[str]

    def check(self, path: Path, overwrite: bool) -> None:
        """Fails now for whatever would stop `write`."""
        with self._explained(path):
            present = sorted(each.name for each in path.iterdir()) if path.exists() else []
            if foreign := [name for name in present if name not in self.files]:
                raise KgzooError(
                    f"{path} holds {foreign[0]}, which is not part of {self.what}; "
                    "choose another folder"
                )
            if present and not overwrite:
                raise KgzooError(
                    f"{path} already holds {self.what}; choose another --out, or pass --overwrite"
                )
            if path.resolve() == Path.cwd():
                raise KgzooError(f"{self.what} needs a folder of its own, not the current one")
            tempfile.TemporaryFile(dir=next(filter(Path.exists, path.resolve().parents))).close()

    def write(self, path: Path, files: Mapping[str, bytes], overwrite: bool) -> None:
        self.check(path, overwrite)
        target = path.resolve()
        staged, replaced = (
            target.with_name(f".{target.name}.{secrets.token_hex(4)}.{end}")
            for end in ("new", "old")
        )
        with self._explained(path):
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
    def _explained(self, path: Path) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise KgzooError(f"cannot save {self.what} at {path}: {error.strerror}") from error
