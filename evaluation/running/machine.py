"""What this machine has, for the record of a trial and for choosing how many to run."""

import contextlib
import os
import platform
import sys
from pathlib import Path

import psutil


def hardware() -> str:
    """The processor, cores, memory and system. Nothing that names the machine."""
    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line for line in lines if "model name" in line).split(":")[1].strip()
    memory = psutil.virtual_memory().total / 2**30
    return f"{processor}, {cores()} cores, {memory:.0f} GB, {platform.system()}"


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
