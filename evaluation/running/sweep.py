"""Run many trials at once, keep each as it ends, and take up an interrupted sweep."""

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
from evaluation.running.stored import TRIALS, TRIALS_FILE, read_trials, trace_path
from evaluation.running.trial import TrialOutput, run_trial
from lantern.settings import Settings


def sweep(
    jobs: Sequence[Job],
    folder: Path,
    settings: Settings,
    *,
    workers: int | None = None,
    cluster: str | None = None,
    retry_failed: bool = False,
    console: Console | None = None,
    before: Callable[[Sequence[Job]], None] = lambda todo: None,
    on_trial: Callable[[TrialOutput], None] = lambda played: None,
) -> list[Trial]:
    """Return a trial for each job, in the jobs' order, running only those not yet in `folder`.

    A stored trial is known by its playing code, whatever that was called then.
    """
    console = console or Console(stderr=True)
    path = folder / TRIALS_FILE
    with sole_use_of(folder):
        earlier = TRIALS.read(path) if path.exists() else []
        TRIALS.write(path, earlier)  # drops a half-written line, and undoes an editor's changes
        latest = {t.setup.renamed(""): t for t in earlier}
        done = {s: t for s, t in latest.items() if t.outcome == "finished" or not retry_failed}
        reused = [trial for job in jobs if (trial := done.get(job.setup.renamed("")))]
        todo = [job for job in jobs if job.setup.renamed("") not in done]
        if kept := len(jobs) - len(todo):
            console.print(f"Resuming: {kept} of {len(jobs)} trials are already done.")
        if failed := sum(trial.outcome != "finished" for trial in reused):
            console.print(f"{failed} of them failed. --retry-failed plays those again.")
        before(todo)
        results = run_on_cluster(todo, cluster) if cluster else run_here(todo, settings, workers)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        bar = Progress(*columns, console=console, disable=not console.is_terminal)
        with closing(results), bar:
            task = bar.add_task("Trials", total=len(jobs), completed=kept)
            for played in results:
                trace = trace_path(folder, played.trial.setup)
                for file, text in (
                    (trace, played.trace),
                    (trace.with_suffix(".log"), played.printed),
                ):
                    if text:
                        replace_file(file, text)
                TRIALS.append(path, played.trial)
                on_trial(played)
                bar.advance(task)
        # In the sweep's own order, so that reading the file back gives the same report.
        order = {job.setup: place for place, job in enumerate(jobs)}
        trials = read_trials(path)
        TRIALS.write(path, sorted(trials, key=lambda trial: order.get(trial.setup, -1)))
    for submission, code in {job.submission: job.setup.entrant.code for job in todo}.items():
        if submission.fingerprint() != code:
            warning = f"A text file that {submission.name} uses changed while its trials ran."
            console.print(plain(f"{warning} Unless it is a log, run them again.", "yellow"))
    found = {t.setup.renamed(""): t for t in trials} | {t.setup: t for t in trials}
    return [
        (found.get(setup) or found[setup.renamed("")]).renamed(setup.entrant.name)
        for setup in (job.setup for job in jobs)
    ]


def run_here(
    jobs: Sequence[Job], settings: Settings, workers: int | None
) -> Generator[TrialOutput, None, None]:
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
