"""The processes that work on one model. Every one of them must make each call, in one order."""

import atexit
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, cast

import torch
import torch.distributed as dist
from torch import Tensor

from kgzoo.errors import KgzooError
from kgzoo.ops.device import choose_device

# The others wait while the first process saves or fits a reranker. A dead one is noticed at once.
_LONGEST_WAIT = timedelta(hours=6)


@dataclass(frozen=True)
class ProcessGroup:
    """Rows are assigned round-robin, which spreads the frequent entities, whose ids are low."""

    rank: int = 0
    size: int = 1

    def share(self, rows: int) -> int:
        """How many of that many rows are this process's."""
        return len(range(self.rank, rows, self.size))

    def own(self, rows: Tensor) -> Tensor:
        return rows[self.rank :: self.size]

    def places(self, ids: Tensor) -> Tensor:
        """Each id's row in this process, or -1."""
        return (ids // self.size).where(ids % self.size == self.rank, -1)

    def separate_random_streams(self) -> None:
        if self.size > 1:
            torch.manual_seed(int(torch.randint(2**62, (), device="cpu")) + self.rank)

    def sum(self, tensor: Tensor) -> Tensor:
        """In place."""
        if self.size > 1:
            _together(dist.all_reduce, tensor)
        return tensor

    def copy_from(self, rank: int, tensor: Tensor) -> None:
        if self.size > 1:
            _together(dist.broadcast, packed := tensor.contiguous(), rank)
            tensor.copy_(packed)

    def all_to_all(self, rows: Tensor, given: list[int], taken: list[int]) -> Tensor:
        """Gives each process the next `given` rows, and returns those `taken` from each."""
        received = rows.new_empty(sum(taken), *rows.shape[1:])
        _together(dist.all_to_all_single, received, rows.contiguous(), taken, given)
        return received

    def each[T](self, work: Callable[[], T]) -> list[T]:
        """Every process's result. If one fails with a `KgzooError`, all do."""
        if self.size == 1:
            return [work()]
        outcomes: list[Any] = [None] * self.size
        try:
            own: T | KgzooError = work()
        except KgzooError as error:
            own = error
        _together(dist.all_gather_object, outcomes, own)
        for outcome in outcomes:
            if isinstance(outcome, KgzooError):
                raise outcome
        return outcomes

    def first[T](self, work: Callable[[], T]) -> T:
        """Only the first process does the work, and all get its result."""
        return cast(T, self.each(lambda: None if self.rank else work())[0])


ALONE = ProcessGroup()


def choose_group(device: str, distributed: bool) -> tuple[torch.device, ProcessGroup]:
    chosen = choose_device(device)
    if not distributed:
        return chosen, ALONE
    if chosen.type == "cuda":
        if chosen.index is None:
            chosen = choose_device(f"cuda:{dist.get_node_local_rank(fallback_rank=0)}")
        torch.cuda.set_device(chosen)
    return chosen, _join_group(chosen)


def _join_group(device: torch.device) -> ProcessGroup:
    """The processes that `torchrun` started, or the program's own default group."""
    if not dist.is_initialized():
        backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
        try:
            with _threads_that_never_preempt():
                dist.init_process_group(backend, timeout=_LONGEST_WAIT)
        except ValueError as error:
            raise KgzooError(f"several processes must be started by torchrun: {error}") from error
        atexit.register(_leave_group)
    return ProcessGroup(dist.get_rank(), dist.get_world_size())


@contextmanager
def _threads_that_never_preempt() -> Iterator[None]:
    """Threads that start in here keep this Linux policy.

    gloo's would wake in place of a thread that holds their lock, and spin for a whole time slice.
    """
    with ExitStack() as undo:
        with suppress(AttributeError, OSError):
            if os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                undo.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        yield


def _leave_group() -> None:
    if dist.is_initialized():
        dist.destroy_process_group()


def _together(collective: Callable[..., object], *arguments: Any) -> None:
    try:
        collective(*arguments)
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        raise KgzooError(
            f"another process has stopped; a training goes on with --resume. The cause: {cause}"
        ) from error
