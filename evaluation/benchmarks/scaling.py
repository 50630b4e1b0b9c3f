"""Check that a sweep's time and memory grow no faster than its trials, and that Ctrl-C is clean.

Runs the evaluator on a submission that costs next to nothing. Exits with 1 if a check fails.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from evaluation.running.machine import hardware
from evaluation.running.sweep import read_trials
from lantern.engine.library import BUNDLED_NAME
from lantern.settings import PROJECT_DIR

SUBMISSION = Path(__file__).resolve().parent / "cheap"
TOLERANCE = 1.25
"""How much more each trial may cost in the large sweep than in the small one."""


@dataclass(frozen=True)
class Usage:
    """One sweep's costs. CPU time counts every process; memory is the evaluator's own."""

    wall_seconds: float
    cpu_seconds: float
    peak_memory_mb: float
    disk_mb: float


def start(trials: int, workers: int, folder: Path) -> psutil.Popen:
    words = ["-s", SUBMISSION, "-g", BUNDLED_NAME, "-t", trials, "-j", workers, "--run-dir", folder]
    return psutil.Popen(
        [sys.executable, "-m", "evaluation.evaluate", *map(str, words)],
        cwd=PROJECT_DIR,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def measure(trials: int, workers: int) -> Usage:
    with tempfile.TemporaryDirectory() as name:
        before, peak = os.times(), 0
        evaluator = start(trials, workers, Path(name))
        while evaluator.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, evaluator.memory_info().rss)
            time.sleep(0.02)
        after = os.times()
        if evaluator.returncode or len(read_trials(Path(name))) != trials:
            sys.exit(f"The sweep of {trials} trials failed, with status {evaluator.returncode}.")
        disk = sum(file.stat().st_size for file in Path(name).rglob("*"))
    cpu = sum(after[2:4]) - sum(before[2:4])
    return Usage(after.elapsed - before.elapsed, cpu, peak / 2**20, disk / 2**20)


def left_after_ctrl_c(workers: int) -> tuple[int, int]:
    """How many processes were running at Ctrl-C, and how many of them outlived the evaluator."""
    with tempfile.TemporaryDirectory() as name:
        evaluator = start(20, workers, Path(name))
        while len(family := evaluator.children(recursive=True)) < 3 and evaluator.poll() is None:
            time.sleep(0.01)
        evaluator.send_signal(signal.SIGINT)
        evaluator.wait()
    _, alive = psutil.wait_procs(family, timeout=1)
    return len(family), sum(process.status() != psutil.STATUS_ZOMBIE for process in alive)


def main() -> int:
    parser = argparse.ArgumentParser("python -m evaluation.benchmarks.scaling", description=__doc__)
    parser.add_argument("--trials", type=int, nargs=2, default=[20, 200], metavar=("FEW", "MANY"))
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    few, many = arguments.trials
    small, large = measure(few, arguments.workers), measure(many, arguments.workers)
    print(f"{hardware()}; {arguments.workers} workers; 100 moves a trial")
    print(f"{'':16}{few:>10} trials{many:>10} trials{'ratio':>8}")
    ratios = []
    for name, value in vars(small).items():
        ratios.append(getattr(large, name) / value)
        print(f"{name:16}{value:17.1f}{getattr(large, name):17.1f}{ratios[-1]:8.1f}")
    running, left = left_after_ctrl_c(arguments.workers)
    print(f"Ctrl-C with {running} processes running left {left}.")
    return int(max(ratios) > TOLERANCE * many / few or left > 0)


if __name__ == "__main__":
    sys.exit(main())
