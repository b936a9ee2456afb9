"""Files that several processes write a part of, and that any number of processes can read."""

from collections.abc import Callable, Mapping
from functools import reduce
from itertools import count, takewhile
from operator import getitem
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from kgzoo.data.output import Content, hidden_name, part_name, write_file
from kgzoo.distributed.group import ProcessGroup
from kgzoo.distributed.model import entity_weights
from kgzoo.errors import KgzooError
from kgzoo.model.model import Model
from kgzoo.training.step import OPTIMIZER_OF


def write_together[T](
    group: ProcessGroup,
    out: Path,
    files: Mapping[str, Content],
    write: Callable[[dict[str, Content]], T],
) -> T:
    """The others leave their parts in `out`, and the first `write`s them all with its own files."""

    def leave_parts() -> list[str]:
        parts = {part_name(name, group.rank): files[name] for name in files if group.rank}
        for name, content in parts.items():
            write_file(out / hidden_name(name), content, overwrite=True)
        return list(parts)

    def write_all() -> T:
        if not all(path.exists() for path in left.values()):
            raise KgzooError(f"{out} is not the same folder in every process; use a shared disk")
        return write({**files, **left})

    left = {name: out / hidden_name(name) for own in group.each(leave_parts) for name in own}
    return group.first(write_all)


def read_parts(
    path: Path,
    read: Callable[[Path], dict[str, Any]],
    model: Model,
    device: torch.device | None = None,
) -> dict[str, Any]:
    """Weights or a trainer's state, with the entities' rows that `model` holds."""
    paths = (path.with_name(part_name(path.name, rank)) for rank in count(1))
    saved = [path, *takewhile(Path.exists, paths)]
    nearest = read(saved[model.group.rank % len(saved)])
    is_alike = len(saved) == model.holder.size
    parts, names = ([], []) if is_alike else (list(map(read, saved)), entity_weights(model))

    def local(node: Any, keys: tuple[Any, ...]) -> Any:
        if isinstance(node, dict):
            return {key: local(each, (*keys, key)) for key, each in node.items()}
        if isinstance(node, list):
            return [local(each, (*keys, index)) for index, each in enumerate(node)]
        if not isinstance(node, Tensor):
            return node
        if node.dim() and any(str(key).removeprefix(OPTIMIZER_OF) in names for key in keys):
            node = _own_rows([reduce(getitem, keys, part) for part in parts], model)
        return node.to(device) if device else node

    state: dict[str, Any] = local(nearest, ())
    return state


def _own_rows(parts: list[Any], model: Model) -> Tensor:
    entities, first = model.sizes.entities, parts[0]
    if len(first) == entities:  # every process held them all
        return model.holder.own(first).contiguous()
    if sum(map(len, parts)) != entities:
        raise ValueError("the file of one of its processes is missing")
    ids = model.holder.own(torch.arange(entities))
    rows: Tensor = first.new_empty(len(ids), *first.shape[1:])
    for rank, part in enumerate(parts):
        places = ProcessGroup(rank, len(parts)).places(ids)
        rows[places >= 0] = part[places[places >= 0]]
    return rows
