"""Unpacks zip and tar archives."""

import atexit
import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from pathlib import Path

from kgzoo.data.files import explained, extension
from kgzoo.errors import KgzooError

# RuntimeError is for a password, and for a compression method that Python lacks.
_DAMAGE = zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, RuntimeError


def is_archive(path: Path) -> bool:
    return extension(path) in (".zip", ".tar", ".tgz") and path.is_file()


def unpack(path: Path) -> Path:
    """A folder of the archive's name with its files, which lasts as long as this process."""
    temporary = tempfile.mkdtemp(prefix="kgzoo-")
    atexit.register(shutil.rmtree, temporary, ignore_errors=True)
    (folder := Path(temporary, path.name)).mkdir()
    try:
        with explained(path):
            if extension(path) == ".zip":
                with zipfile.ZipFile(path) as zipped:
                    _require_room(path, sum(each.file_size for each in zipped.infolist()), folder)
                    zipped.extractall(folder)
            else:
                with tarfile.open(path) as tar:
                    files = [each for each in tar if each.isfile()]
                    _require_room(path, sum(each.size for each in files), folder)
                    tar.extractall(folder, files, filter="data")
    except _DAMAGE as error:
        raise KgzooError(f"{path}: not a readable archive: {str(error).splitlines()[0]}") from None
    return folder


def _require_room(path: Path, size: int, folder: Path) -> None:
    if size > shutil.disk_usage(folder).free / 2:
        raise KgzooError(
            f"{path} unpacks to {size / 1e9:,.1f} GB, over half of what is free for temporary "
            "files; unpack it yourself, or set TMPDIR"
        )
