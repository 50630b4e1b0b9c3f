"""Run many trials at once, keep each as it ends, and take up an interrupted sweep."""

import hashlib
import itertools
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from evaluation.files import replace_file, sole_use_of
from evaluation.output.terminal import plain
from evaluation.planning.plan import Job
from evaluation.records import Trial
from evaluation.running.cluster import run_on_cluster
from evaluation.running.machine import cores
from evaluation.running.trial import Played, run_trial
from evaluation.storage import Format
from lantern.settings import Settings

TRIALS = Format("lantern-trials", 1, Trial)
TRIALS_FILE = "trials.jsonl"
RUNS = Path("runs")


def sweep(
    jobs: Sequence[Job],
    folder: Path,
    settings: Settings,
    *,
    workers: int | None = None,
    cluster: str | None = None,
    retry_failed: bool = False,
    console: Console | None = None,
    on_trial: Callable[[Played], None] = lambda played: None,
) -> list[Trial]:
    """Return a trial for each job, in the jobs' order, running only those not yet in `folder`."""
    console = console or Console(stderr=True)
    path = folder / TRIALS_FILE
    with sole_use_of(folder):
        earlier = TRIALS.read(path) if path.exists() else []
        TRIALS.write(path, earlier)  # drops a half-written line, and undoes an editor's changes
        done = {t.setup: t for t in earlier if t.outcome == "finished" or not retry_failed}
        todo = [job for job in jobs if job.setup not in done]
        if kept := len(jobs) - len(todo):
            console.print(f"Resuming: {kept} of {len(jobs)} trials are already done.")
        results = run_on_cluster(todo, cluster) if cluster else run_here(todo, settings, workers)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        bar = Progress(*columns, console=console, disable=not console.is_terminal)
        with closing(results), bar:
            task = bar.add_task("Trials", total=len(jobs), completed=kept)
            for played in results:
                setup = played.trial.setup
                for suffix, text in ((".jsonl", played.trace), (".log", played.output)):
                    if text:
                        replace_file(folder / "traces" / f"{setup.game}-{setup.key}{suffix}", text)
                TRIALS.append(path, played.trial)
                done[setup] = played.trial
                on_trial(played)
                bar.advance(task)
        # In the sweep's own order, so that reading the file back gives the same report.
        order = {job.setup: place for place, job in enumerate(jobs)}
        TRIALS.write(path, sorted(read_trials(path), key=lambda t: order.get(t.setup, -1)))
    for submission, code in {job.submission: job.setup.entrant.code for job in todo}.items():
        if submission.fingerprint() != code:
            warning = f"The source of {submission.name} changed while its trials ran."
            console.print(plain(f"{warning} They may mix two versions.", "yellow"))
    return [done[job.setup] for job in jobs]


def run_here(
    jobs: Sequence[Job], settings: Settings, workers: int | None
) -> Generator[Played, None, None]:
    """Yield trials as they end. Closing the generator kills those that are running."""
    if workers is None:
        yield from run_here([j for j in jobs if not j.may_search], settings, min(cores(), 8))
        yield from run_here([j for j in jobs if j.may_search], settings, 1)
        return
    stop = threading.Event()
    with ThreadPoolExecutor(workers) as pool:
        try:
            futures = (pool.submit(run_trial, job, settings, stop.is_set) for job in jobs)
            for future in as_completed(futures):
                yield future.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def folder_for(jobs: Sequence[Job], *, retry_failed: bool = False) -> Path:
    """The folder of this very sweep if it was left unfinished, and otherwise a new one."""
    name = hashlib.sha256(" ".join(job.setup.key for job in jobs).encode()).hexdigest()[:8]
    folders = (RUNS / f"{name}-{number}" for number in itertools.count(1))
    used = list(itertools.takewhile(lambda folder: (folder / TRIALS_FILE).exists(), folders))
    if used and (retry_failed or len(read_trials(used[-1])) < len(jobs)):
        return used[-1]
    return RUNS / f"{name}-{len(used) + 1}"


def read_trials(path: Path) -> list[Trial]:
    """The latest trial of each setup in a sweep's folder or file."""
    trials = TRIALS.read(path / TRIALS_FILE if path.is_dir() else path)
    return list({trial.setup: trial for trial in trials}.values())
