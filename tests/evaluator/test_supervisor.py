"""A process that is out of time leaves nothing behind."""

import os
import sys

import psutil

from lantern.evaluator.supervisor import supervise
from tests.evaluator.entrants import is_gone

SPAWNER = """
import subprocess, time
for _ in range(500):
    subprocess.Popen(["sleep", "60"], start_new_session=True)
    print("started", flush=True)
    time.sleep(0.002)
"""


def test_children_started_during_the_kill_die_too(tmp_path):
    def has_begun():
        return (tmp_path / "agent.out").read_text().count("started") > 20

    os.chdir(tmp_path.parent)  # so that this process is not counted
    supervise([sys.executable, "-c", SPAWNER], tmp_path, os.environ, 60, has_begun)
    there = [p for p in psutil.process_iter(["cwd"]) if p.info["cwd"] == str(tmp_path)]
    _, alive = psutil.wait_procs(there, timeout=2)
    assert has_begun()
    assert all(map(is_gone, alive))
