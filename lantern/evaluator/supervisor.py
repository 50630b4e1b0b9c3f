"""Run a process under a time limit, measure it, and leave none of its descendants behind."""

import contextlib
import os
import platform
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil

POLL_SECONDS = 0.05
SAMPLE_SECONDS = 1.0
_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class ProcessExit:
    """How a process ended, and what it and its descendants used."""

    status: int
    timed_out: bool
    cpu_seconds: float
    peak_memory_mb: int


class Family:
    """A process and every descendant seen so far, even one that has since left its parent."""

    def __init__(self, pid: int) -> None:
        self.members = {psutil.Process(pid)}
        self._head = next(iter(self.members))
        self.cpu_seconds = 0.0
        self.peak_bytes = 0

    def sample(self) -> None:
        with contextlib.suppress(psutil.Error):
            self.members.update(self._head.children(recursive=True))
        self.members = {member for member in self.members if member.is_running()}
        seconds, memory = 0.0, 0
        for member in sorted(self.members, key=lambda member: member.pid):
            with contextlib.suppress(psutil.Error):
                seconds += sum(member.cpu_times()[:4])  # with the children that it has reaped
                memory += _memory(member)
        self.cpu_seconds = max(self.cpu_seconds, seconds)
        self.peak_bytes = max(self.peak_bytes, memory)

    def kill(self) -> None:
        self._freeze()
        self.sample()
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._head.pid, signal.SIGKILL)
        for member in self.members:
            with contextlib.suppress(psutil.Error):
                member.kill()

    def _freeze(self) -> None:
        """Stop every process first, so that none can start a child after they have been listed."""
        frozen: set[psutil.Process] = set()
        while running := self.members - frozen:
            frozen |= running
            for member in running:
                with contextlib.suppress(psutil.Error):
                    member.suspend()
            for member in frozen:
                with contextlib.suppress(psutil.Error):
                    self.members.update(member.children())


def supervise(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    time_limit: float,
    should_stop: Callable[[], bool],
) -> ProcessExit:
    """Run the command in `folder`, where its output goes to `agent.out` and `agent.log`.

    Its last argument is the descriptor of a pipe that closes if this process dies.
    """
    lifeline, held_end = os.pipe()
    with (
        open(lifeline),
        open(held_end, "w"),
        open(folder / "agent.out", "wb") as out,
        open(folder / "agent.log", "wb") as errors,
    ):
        process = subprocess.Popen(
            [*command, str(lifeline)],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=errors,
            pass_fds=[lifeline],
            start_new_session=True,
        )
        family = Family(process.pid)
        try:
            timed_out = _watch(psutil.Process(process.pid), family, time_limit, should_stop)
        finally:
            family.kill()
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
    return ProcessExit(
        status=process.returncode,
        timed_out=timed_out,
        cpu_seconds=round(max(family.cpu_seconds, usage.ru_utime + usage.ru_stime), 2),
        peak_memory_mb=(family.peak_bytes or usage.ru_maxrss * _MAXRSS_BYTES) >> 20,
    )


def _watch(
    process: psutil.Process, family: Family, time_limit: float, should_stop: Callable[[], bool]
) -> bool:
    """Wait for the process without reaping it. True if its time ran out."""
    start = sampled = time.monotonic()
    while process.status() != psutil.STATUS_ZOMBIE and not should_stop():
        now = time.monotonic()
        if now - start > time_limit:
            return True
        if now - sampled >= SAMPLE_SECONDS:
            family.sample()
            sampled = now
        time.sleep(POLL_SECONDS)
    return False


def _memory(process: psutil.Process) -> int:
    """On Linux, pages that forks share are counted once between them."""
    if sys.platform == "linux":
        return int(process.memory_full_info().pss)
    return int(process.memory_info().rss)


def hardware() -> str:
    """The processor, cores, memory and system. Nothing that names the machine."""
    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line for line in lines if "model name" in line).split(":")[1].strip()
    memory = psutil.virtual_memory().total / 2**30
    return f"{processor}, {len(cores())} cores, {memory:.0f} GB, {platform.system()}"


@cache
def cores() -> tuple[int, ...]:
    """The cores that this process could use when it first asked."""
    if sys.platform == "linux":
        return tuple(sorted(os.sched_getaffinity(0)))
    return tuple(range(os.cpu_count() or 1))
