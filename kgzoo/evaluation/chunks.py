"""Cuts queries into chunks, and ranks several at once on a CPU."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import torch
from torch import Tensor

# More would only queue for the interpreter lock.
_MOST_WORKERS = 4


def chunk_edges(relations: Tensor, rows: int) -> list[int]:
    """Edges of chunks of at most `rows` queries, which come sorted by their `relations`.

    A frequent relation gets chunks of its own, in which its share of the work is done only once.
    """
    counts = relations.unique_consecutive(return_counts=True)[1]
    ends, frequent = counts.cumsum(0), counts >= rows / 4
    cuts = sorted(
        {0, len(relations), *ends[frequent].tolist(), *(ends - counts)[frequent].tolist()}
    )
    edges = [0]
    for start, end in pairwise(cuts):
        pieces = math.ceil((end - start) / rows)
        edges += [start + (end - start) * piece // pieces for piece in range(1, pieces + 1)]
    return edges


def worker_count(device: torch.device) -> int:
    return min(torch.get_num_threads(), _MOST_WORKERS) if device.type == "cpu" else 1


def map_chunks[T](work: Callable[[int], T], chunks: Sequence[int], workers: int) -> Iterator[T]:
    """`map(work, chunks)`, with torch's threads divided among `workers`.

    A tile's operations are too short for torch to share well among cores. With a chunk for each
    worker, every core keeps its own cache, and one worker's Python overlaps another's arithmetic.
    """
    if min(workers, len(chunks)) <= 1:
        yield from map(work, chunks)
        return
    threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(
        workers, initializer=torch.set_num_threads, initargs=(threads // workers,)
    )
    try:
        yield from pool.map(work, chunks)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def in_threads[T, R](work: Callable[[T], R], items: Sequence[T], device: torch.device) -> list[R]:
    """`map(work, items)` without gradients, and on a CPU several at once."""
    unrecorded = torch.no_grad()(lambda index: work(items[index]))
    return list(map_chunks(unrecorded, range(len(items)), worker_count(device)))
