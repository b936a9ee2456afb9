"""Public datasets by name: fetched once from a pinned address, checked, and kept."""

__lazy_modules__ = ["platformdirs", "pooch", "tqdm"]

import logging
import os
import re
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import pooch
from platformdirs import user_cache_path
from tqdm import tqdm

from kgzoo.data.output import write_file
from kgzoo.errors import KgzooError
from kgzoo.registry.discovery import components, find

log = logging.getLogger(__name__)

_SECONDS_TO_CONNECT_AND_READ = 5, 60


@dataclass(frozen=True)
class Download:
    """The target of a `dataset` component."""

    files: Mapping[str, str | None]
    """Each address with its SHA-256, if that is known. A `.tar.gz` holds `SPLIT.txt` files."""
    splits: Sequence[str] = ("train", "valid", "test")
    options: Mapping[str, Any] = field(default_factory=dict)
    """How to read it, such as its `format`."""


def find_download(source: object) -> tuple[str, Download] | None:
    """The dataset that `source` names, unless the user has data of that name."""
    if not isinstance(source, str):
        return None
    for each in components("dataset"):
        if _plain(each.name) == _plain(source) and not _holds_data(Path(source)):
            return each.name, find("dataset", each.name).component.load()
    return None


def download_folder(name: str) -> Path:
    return Path(os.environ.get("KGZOO_DATA") or user_cache_path("kgzoo")).expanduser() / name


def fetch(download: Download, folder: Path, present: Sequence[str]) -> None:
    """Completes `folder`, which has the `present` splits, and checks its files."""
    complete = set(download.splits) <= set(present)
    for address, checksum in download.files.items():
        path = folder / PurePosixPath(address).name
        if not complete and not path.exists():
            log.info("Downloading %s", address)
            _retrieve(address, checksum, path, download)
        elif checksum and path.exists() and pooch.file_hash(path) != checksum:
            raise KgzooError(
                f"{path} is not the published file: its SHA-256 differs. Delete it to have it "
                f"downloaded, or give the folder's path to use it as it is"
            )
        if not complete and path.name.endswith(".tar.gz"):
            _unpack(path, [f"{split}.txt" for split in download.splits])


def _retrieve(address: str, checksum: str | None, path: Path, download: Download) -> None:
    pooch.get_logger().setLevel(logging.WARNING)
    with tqdm(desc=path.name, total=1, unit="B", unit_scale=True, leave=False, disable=None) as bar:
        downloader = pooch.HTTPDownloader(progressbar=bar, timeout=_SECONDS_TO_CONNECT_AND_READ)
        try:
            pooch.retrieve(address, checksum, path.name, path.parent, downloader=downloader)
        except ValueError:
            raise KgzooError(
                f"{address} sent a file with the wrong SHA-256; it was not kept"
            ) from None
        except OSError as error:
            raise KgzooError(
                f"cannot download to {path.parent} ({error.strerror or type(error).__name__}). "
                f"Without a connection, put these files there: {' '.join(download.files)}"
            ) from error


def _unpack(path: Path, names: Sequence[str]) -> None:
    try:
        with tarfile.open(path) as archive:
            members = {PurePosixPath(each.name).name: each for each in archive if each.isfile()}
            for name in names:
                content = archive.extractfile(members[name])
                assert content is not None
                write_file(path.with_name(name), content.read(), overwrite=True)
    except (tarfile.TarError, EOFError, KeyError) as error:
        raise KgzooError(f"{path} is damaged; delete it to have it downloaded") from error


def _holds_data(path: Path) -> bool:
    """A folder of that name may also be the run."""
    names = [each.name.lower() for each in path.iterdir()] if path.is_dir() else []
    return path.is_file() or any(re.search("train|valid|test|domain", name) for name in names)


def _plain(name: str) -> str:
    return re.sub("[-_]", "", name.lower())
