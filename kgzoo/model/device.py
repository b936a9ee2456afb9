"""Chooses the device."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
import torch.distributed as dist

from kgzoo.distributed.group import ALONE, ProcessGroup, join_group
from kgzoo.errors import KgzooError


def choose_devices(device: str, distributed: bool) -> tuple[torch.device, ProcessGroup]:
    chosen = choose_device(device)
    if not distributed:
        return chosen, ALONE
    if chosen.type == "cuda":
        if chosen.index is None:
            chosen = choose_device(f"cuda:{dist.get_node_local_rank(fallback_rank=0)}")
        torch.cuda.set_device(chosen)
    return chosen, join_group(chosen)


def choose_device(name: str) -> torch.device:
    """The device called `name`; for "auto", CUDA if there is one, else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    gpus = torch.cuda.device_count()
    available = ["cpu", *["cuda"] * bool(gpus), *(f"cuda:{index}" for index in range(gpus))]
    if name not in available:
        raise KgzooError(
            f"the device {name!r} is not available; choose from auto, {', '.join(available)}"
        )
    return torch.device(name)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    gpus = range(torch.cuda.device_count() if device.type == "cuda" else 0)
    with torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed_all(seed)
        yield
