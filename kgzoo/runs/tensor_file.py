"""Tensors, alone or among JSON, as safetensors with a checksum."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import safe_open
from torch import Tensor

_TENSOR = "$tensor"


def encode_tensors(tensors: Mapping[str, Tensor], tree: str = "") -> bytes:
    # safetensors refuses views and tied weights, so those are copied.
    own, seen = {}, set()
    for name, tensor in tensors.items():
        storage = tensor.untyped_storage()
        is_shared = storage.data_ptr() in seen or storage.nbytes() != tensor.nbytes
        own[name] = tensor.detach().to("cpu", copy=is_shared).contiguous()
        seen.add(storage.data_ptr())
    # Notes are written in no certain order, so equal weights make equal files only with one.
    notes = {"crc32": _checksum(own, tree), **({"tree": tree} if tree else {})}
    return safetensors.torch.save(own, notes)


def read_tensors(path: Path) -> dict[str, Tensor]:
    return _read(path)[0]


def encode_state(state: Mapping[str, Any]) -> bytes:
    tensors: dict[str, Tensor] = {}

    def refer(tensor: Tensor) -> dict[str, str]:
        tensors[name := str(len(tensors))] = tensor
        return {_TENSOR: name}

    tree = json.dumps(state, default=refer)
    return encode_tensors(tensors, tree)


def read_state(path: Path) -> dict[str, Any]:
    """Its tensors are views of the file."""
    tensors, tree = _read(path)

    def resolve(node: dict[str, Any]) -> Any:
        return tensors[node[_TENSOR]] if _TENSOR in node else node

    state: dict[str, Any] = json.loads(tree, object_hook=resolve)
    return state


def stored_checksum(content: bytes | Path) -> str | None:
    """The one in the file's header, which reading the file compares with its tensors."""
    if isinstance(content, bytes):
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        notes: dict[str, str] = header["__metadata__"]
    else:
        with safe_open(content, "pt") as file:
            notes = file.metadata() or {}
    return notes.get("crc32")


def _read(path: Path) -> tuple[dict[str, Tensor], str]:
    with safe_open(path, "pt") as file:
        tensors = {name: file.get_tensor(name) for name in list(file.keys())}
        notes = file.metadata() or {}
    tree = notes.get("tree", "")
    if "crc32" in notes and notes["crc32"] != _checksum(tensors, tree):
        raise ValueError(f"{path.name} has changed since it was saved")
    return tensors, tree


def _checksum(tensors: Mapping[str, Tensor], tree: str) -> str:
    checksum = zlib.crc32(tree.encode())
    for name in sorted(tensors):
        if tensors[name].numel():
            checksum = zlib.crc32(tensors[name].flatten().view(torch.uint8).numpy().data, checksum)
    return str(checksum)
