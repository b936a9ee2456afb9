"""The content of a file, compressed or not."""

__lazy_modules__ = ["pandas", "pyarrow"]

import io
import json
import lzma
import pkgutil
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from kgzoo.errors import KgzooError

MAX_LINE = 2**20

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma", ".zst": "compression.zstd"}


def uncompressed(path: Path) -> Path:
    """Without a last `.gz`, `.bz2`, `.xz` or `.zst`."""
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSIONS else path


def extension(path: Path) -> str:
    """In lower case, and that before any compression's."""
    return uncompressed(path).suffix.lower()


def line_error(path: Path, number: int, cause: str) -> KgzooError:
    return KgzooError(f"{path}, line {number}: {cause}")


def read_bytes(path: Path) -> io.BytesIO:
    with _opened(path) as file:
        return io.BytesIO(file.read())


def read_parquet(path: Path) -> "pd.DataFrame":
    try:
        # Nullable types keep large whole numbers exact beside gaps.
        return pd.read_parquet(read_bytes(path), dtype_backend="numpy_nullable")
    except (pa.ArrowException, OSError) as error:
        raise KgzooError(f"{path}: not a readable Parquet file: {error}") from None


def read_text(
    path: Path, encoding: str | None = None, size: int = MAX_LINE, allow_nul: bool = False
) -> Iterator[str]:
    """Blocks of `size` characters, with `\\n` for every line end.

    Without an `encoding`, the text is UTF-8, or UTF-16 or UTF-32 if its first bytes say so.
    A NUL character is taken for a sign of another encoding.
    """
    return (block for _, block in _numbered_blocks(path, encoding, size, allow_nul))


def _numbered_blocks(
    path: Path, encoding: str | None, size: int, allow_nul: bool
) -> Iterator[tuple[int, str]]:
    advice = "save the file as UTF-8, or name its encoding, as in --encoding cp1252"
    line = 1
    try:
        with _opened(path) as raw:
            encoding = encoding or json.detect_encoding(raw.peek(4)[:4])
            file = io.TextIOWrapper(raw, encoding, "surrogateescape")
            while block := file.read(size):
                if bad := _first_unreadable(block, "" if allow_nul else "\0"):
                    number = line + block.count("\n", 0, bad.start())
                    cause = "a NUL character" if bad[0] == "\0" else f"not {encoding} text"
                    raise line_error(path, number, f"{cause}; {advice}")
                yield line, block.removeprefix("\ufeff") if line == 1 else block
                line += block.count("\n")
    except LookupError:
        raise KgzooError(f"unknown encoding {encoding!r}") from None
    except UnicodeError:
        raise KgzooError(f"{path}: not {encoding} text; {advice}") from None


def read_lines(
    path: Path, encoding: str | None = None, longest: int = MAX_LINE, allow_nul: bool = False
) -> Iterator[str]:
    """Blocks of whole lines, each block without its last line end."""
    unfinished = ""
    for line, block in _numbered_blocks(path, encoding, longest, allow_nul):
        if len(unfinished) + block.find("\n") % (len(block) + 1) > longest:
            raise line_error(path, line, f"longer than the limit of {longest:,} characters")
        lines, end, unfinished = (unfinished + block).rpartition("\n")
        if end:
            yield lines
    if unfinished:
        yield unfinished


@contextmanager
def explained(source: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise KgzooError(f"{source}: {error.strerror or error}") from error


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    module = _COMPRESSIONS.get(path.suffix.lower())
    opener = pkgutil.resolve_name(f"{module}:open") if module else open
    damage = [EOFError, zlib.error, lzma.LZMAError]
    if module == "compression.zstd":
        damage.append(pkgutil.resolve_name(f"{module}:ZstdError"))
    try:
        with explained(path), opener(path, "rb") as file:
            yield file
    except tuple(damage) as error:
        raise KgzooError(f"{path}: damaged {module} file: {error}") from None


def _first_unreadable(block: str, nul: str) -> re.Match[str] | None:
    if block.isascii() and not (nul and nul in block):
        return None
    return re.search(f"[{nul}\ud800-\udfff]", block)
