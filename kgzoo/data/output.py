"""Writes a file or a folder whole or not at all, and never over anything unasked."""

__lazy_modules__ = ["filelock"]

import itertools
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock, Timeout

from kgzoo.errors import FolderInUse, KgzooError

# What a file manager leaves in a folder that it has shown, or a killed process in one it wrote.
_LITTER = re.compile(r"\.DS_Store|Thumbs\.db|\..*\.kgzoo-.*")
_PART = re.compile(r"\.part\d+(?=\.safetensors$)")

# A path is a file on the same disk, which is moved. A function writes without a copy in memory.
Content = bytes | Path | Callable[[BinaryIO], object]


def part_name(name: str, process: int) -> str:
    return name.replace(".", f".part{process}.", 1) if process else name


def hidden_name(name: str) -> str:
    """A name under which a file can wait in a folder, and not count as part of it."""
    return _beside(Path(name), "part").name


def numbered_names(path: Path) -> Iterator[Path]:
    yield path
    yield from (path.with_name(f"{path.name}-{number}") for number in itertools.count(2))


def free_name(path: Path) -> Path:
    """`path`, or else the first of `path-2`, `path-3`, ... that does not exist."""
    return next(name for name in numbered_names(path) if not recovered(name).exists())


def check_file(path: Path, overwrite: bool) -> None:
    """Fails now for whatever would stop `write_file`."""
    with _explained("a file", path):
        if path.exists() and not path.is_file():
            raise KgzooError(f"{path} is not a file; choose another --out")
        if path.exists() and not overwrite:
            raise KgzooError(f"{path} already exists; choose another --out, or pass --overwrite")
        tempfile.TemporaryFile(dir=next(filter(Path.exists, path.resolve().parents))).close()


def write_file(path: Path, content: Content, overwrite: bool) -> None:
    check_file(path, overwrite)
    target = path.resolve()
    staged = _beside(target, f"{secrets.token_hex(4)}.new")
    with _explained("a file", path), ExitStack() as cleanup:
        target.parent.mkdir(parents=True, exist_ok=True)
        cleanup.callback(staged.unlink, missing_ok=True)
        _write_through(staged, content)
        staged.replace(target)


@dataclass(frozen=True)
class FolderKind:
    """A kind of output, such as "a run". A folder with any other file is never replaced."""

    what: str
    files: Collection[str]

    def check(self, path: Path, overwrite: bool) -> None:
        """Fails now for whatever would stop `write`."""
        with _explained(self.what, path):
            names = sorted(each.name for each in path.iterdir()) if path.exists() else []
            present = [name for name in names if not _LITTER.fullmatch(name)]
            if foreign := [name for name in present if _PART.sub("", name) not in self.files]:
                raise KgzooError(
                    f"{path} holds {foreign[0]}, which is not part of {self.what}; "
                    "move that away, or choose another folder"
                )
            if present and not overwrite:
                raise KgzooError(
                    f"{path} already holds {self.what}; choose another --out, or pass --overwrite"
                )
            if path.resolve() == Path.cwd():
                raise KgzooError(f"{self.what} needs a folder of its own, not the current one")

    def write(self, path: Path, files: Mapping[str, Content], overwrite: bool) -> None:
        with self.claim(path):
            self.replace(path, files, overwrite)

    @contextmanager
    def claim(self, path: Path) -> Iterator[None]:
        """Keeps other processes from writing the folder. If nothing is written, nothing stays."""
        target = path.resolve()
        if not target.name:
            raise KgzooError(f"{self.what} needs a folder of its own")
        lock = _beside(target, "lock")
        with ExitStack() as cleanup:
            with _explained(self.what, path):
                for folder in reversed(target.parents):
                    if not folder.exists():
                        folder.mkdir(exist_ok=True)
                        cleanup.callback(_remove_if_empty, folder)
                try:
                    cleanup.enter_context(FileLock(lock, timeout=0))
                except Timeout:
                    raise FolderInUse(f"another process is writing {path}") from None
                cleanup.callback(_remove_lock, lock)
                end_replacement(target)
                if not target.exists():
                    target.mkdir()
                    cleanup.callback(_remove_if_empty, target)
            yield

    def replace(self, path: Path, files: Mapping[str, Content], overwrite: bool) -> None:
        """For a folder that is claimed, or is inside one."""
        self.check(path, overwrite)
        target = path.resolve()
        staged = _beside(target, "new")
        with _explained(self.what, path):
            end_replacement(target)
            try:
                staged.mkdir()
                for name, content in files.items():
                    _write_through(staged / name, content)
                if target.exists():
                    target.rename(_beside(target, "old"))
                staged.rename(target)
            except OSError:
                shutil.rmtree(staged, ignore_errors=True)
                raise
            finally:
                end_replacement(target)


def _beside(target: Path, ending: str) -> Path:
    return target.with_name(f".{target.name}.kgzoo-{ending}")


def end_replacement(target: Path) -> None:
    """Even one whose process was killed between its two renames, when the new folder is whole."""
    staged = _beside(target, "new")
    if is_half_replaced(target):
        (staged if staged.exists() else _beside(target, "old")).rename(target)
    for leftover in staged, _beside(target, "old"):
        shutil.rmtree(leftover, ignore_errors=True)


def is_half_replaced(path: Path) -> bool:
    return not path.exists() and _beside(path.resolve(), "old").exists()


def recovered(path: Path) -> Path:
    """`path`, with its folder back in place if a kill had left it under a hidden name."""
    if is_half_replaced(path):
        with suppress(KgzooError), FolderKind("a folder", ()).claim(path):
            pass
    return path


def _write_through(path: Path, content: Content) -> None:
    """On the disk before it is renamed, so that a power cut cannot leave an empty file."""
    if isinstance(content, Path):
        content.replace(path)
        return
    with path.open("wb") as file:
        content(file) if callable(content) else file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _remove_lock(path: Path) -> None:
    with suppress(OSError):  # Windows cannot remove a file that is open
        path.unlink()


@contextmanager
def _explained(what: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise KgzooError(f"cannot save {what} at {path}: {error.strerror}") from error
