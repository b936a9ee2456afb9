"""Tensors, alone or among JSON, as safetensors with a checksum."""

import json
import shutil
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, cast

import safetensors.torch
import torch
from safetensors import safe_open
from torch import Tensor

from kgzoo.data.output import Content

_TENSOR = "$tensor"
_LENGTH_BYTES = 8
# A larger tensor is left in its file, and only mapped into memory.
_LARGE_BYTES = 2**25


@dataclass(frozen=True)
class TensorFile:
    """Writes the tensors as they are when it is called.

    safetensors' own writers copy them all, or use a temporary name that a kill would leave behind.
    """

    tensors: Mapping[str, Tensor]
    tree: str = ""

    @cached_property
    def checksum(self) -> str:
        return _checksum((self.tensors[name] for name in sorted(self.tensors)), self.tree)

    def __call__(self, file: BinaryIO) -> None:
        empty = {
            name: torch.empty(0, dtype=x.dtype, device="cpu") for name, x in self.tensors.items()
        }
        header, end = json.loads(safetensors.torch.save(empty)[_LENGTH_BYTES:]), 0
        # The widest types come first, so that each is aligned.
        names = sorted(self.tensors, key=lambda name: (-self.tensors[name].itemsize, name))
        for name in names:
            start, end = end, end + self.tensors[name].nbytes
            header[name] |= {"shape": self.tensors[name].shape, "data_offsets": (start, end)}
        header["__metadata__"] = {"crc32": self.checksum, "tree": self.tree}
        text = json.dumps(header, sort_keys=True).encode()
        text += b" " * (-len(text) % _LENGTH_BYTES)
        file.write(len(text).to_bytes(_LENGTH_BYTES, "little") + text)
        for name in names:
            file.write(_as_bytes(self.tensors[name]))


@dataclass(frozen=True)
class CopiedFile:
    path: Path

    def __call__(self, file: BinaryIO) -> None:
        with self.path.open("rb") as source:
            shutil.copyfileobj(source, file)


def read_tensors(path: Path) -> dict[str, Tensor]:
    return _read(path)[0]


def encode_state(state: Mapping[str, Any]) -> TensorFile:
    tensors: dict[str, Tensor] = {}

    def refer(tensor: Tensor) -> dict[str, str]:
        tensors[name := str(len(tensors))] = tensor
        return {_TENSOR: name}

    return TensorFile(tensors, json.dumps(state, default=refer))


def read_state(path: Path) -> dict[str, Any]:
    tensors, tree = _read(path)

    def resolve(node: dict[str, Any]) -> Any:
        return tensors[node[_TENSOR]] if _TENSOR in node else node

    state: dict[str, Any] = json.loads(tree, object_hook=resolve)
    return state


def stored_checksum(content: Content) -> str | None:
    """The one in the file's header, which reading the file compares with its tensors."""
    if isinstance(content, TensorFile):
        return content.checksum
    path = content.path if isinstance(content, CopiedFile) else content
    assert isinstance(path, Path)
    with safe_open(path, "pt") as file:
        notes: dict[str, str] = file.metadata() or {}
    return notes.get("crc32")


def _read(path: Path) -> tuple[dict[str, Tensor], str]:
    changed = ValueError(f"{path.name} has changed since it was saved")
    with safe_open(path, "pt") as file:
        views = {name: file.get_tensor(name) for name in sorted(file.keys())}
        notes = file.metadata() or {}
    # Copies, so that the file can be replaced while they are in use.
    small: dict[str, Tensor] = {
        name: view.clone() for name, view in views.items() if view.nbytes <= _LARGE_BYTES
    }

    def tensor(name: str) -> Tensor:
        """A large one has a mapping of its own, whose pages are given back along with it."""
        if name in small:
            return small[name]
        with safe_open(path, "pt") as file:
            if (file.metadata() or {}) != notes:
                raise changed
            return cast(Tensor, file.get_tensor(name))

    tree = notes.get("tree", "")
    if "crc32" in notes and notes["crc32"] != _checksum(map(tensor, views), tree):
        raise changed
    return {name: tensor(name) for name in views}, tree


def _checksum(tensors: Iterable[Tensor], tree: str) -> str:
    checksum = zlib.crc32(tree.encode())
    for tensor in tensors:
        checksum = zlib.crc32(_as_bytes(tensor), checksum)
    return str(checksum)


def _as_bytes(tensor: Tensor) -> memoryview:
    if not tensor.numel():
        return memoryview(b"")
    flat = tensor.detach().cpu().contiguous().as_strided([tensor.numel()], [1])
    return flat.view(torch.uint8).numpy().data
