"""Spares Linux the page faults of large tensors, which can take half of the time on a CPU."""

import ctypes
import os
import platform
from pathlib import Path

_HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage/enabled")
# M_TRIM_THRESHOLD; M_TOP_PAD, which keeps other threads' heaps; M_MMAP_THRESHOLD at its highest.
_GLIBC_OPTIONS = {-1: 256 * 2**20, -2: 64 * 2**20, -3: 32 * 2**20}


def configure_allocator() -> None:
    """Changes how the whole process allocates, so only a program's own entry point may call it."""
    if os.access(_HUGE_PAGES, os.R_OK):
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # torch reads it at its first tensor
    # glibc would hand freed blocks back, to be faulted in again for the next tile or step.
    if platform.libc_ver()[0] == "glibc":
        for option, value in _GLIBC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)
