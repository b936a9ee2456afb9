"""What the benchmarks share."""

import argparse
import multiprocessing
import os
import platform
import re
import subprocess
import sys
import time
from pathlib import Path

import torch

import kgzoo

kgzoo.configure_allocator()  # as the command does; the peers get it too


def arguments(description, *extra):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    for name, options in extra:
        parser.add_argument(name, **options)
    parsed = parser.parse_args()
    on_cpu = f"{platform.machine()} CPU, {torch.get_num_threads()} threads"
    hardware = on_cpu if parsed.device == "cpu" else torch.cuda.get_device_name(parsed.device)
    if multiprocessing.current_process().name == "MainProcess":
        print(f"{hardware}, torch {torch.__version__}")
    return parsed


def timed(work):
    """The result of `work`, and its seconds."""
    start = time.perf_counter()
    result = work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return result, time.perf_counter() - start


def with_growth(work):
    """The result of `work`, and by how many MB the peak memory exceeded its start (on Linux)."""

    def memory(field):
        return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024

    Path("/proc/self/clear_refs").write_text("5")
    before = memory("VmRSS")
    return work(), memory("VmHWM") - before


def kgzoo_command(*words):
    """The output, seconds and peak memory in GB (on Linux) of the command in a new process."""
    start = time.perf_counter()
    command = [Path(sys.executable).with_name("kgzoo"), *map(str, words)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return output, time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9
