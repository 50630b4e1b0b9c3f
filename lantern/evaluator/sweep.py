"""Run many trials, here or on a Dask cluster, and keep each one as it ends."""

import asyncio
import itertools
import os
import sys
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from lantern.errors import LanternError
from lantern.evaluator.plan import Job, model_settings
from lantern.evaluator.records import Trial
from lantern.evaluator.storage import (
    TRIALS,
    TRIALS_FILE,
    explained,
    read_trials,
    replace_file,
    sole_use_of,
    trace_path,
)
from lantern.evaluator.supervisor import cores
from lantern.evaluator.tables import plain
from lantern.evaluator.trial import TrialOutput, run_trial
from lantern.settings import Settings, load_settings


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

    A stored trial is matched by its playing code and settings, not by its entrant's name.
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
                    else:  # Remove any file left by an earlier attempt at this trial.
                        with explained("remove", file):
                            file.unlink(missing_ok=True)
                TRIALS.append(path, played.trial)
                on_trial(played)
                bar.advance(task)
        # In the sweep's own order, so that reading the file back gives the same report.
        order = {job.setup: place for place, job in enumerate(jobs)}
        trials = read_trials(path)
        TRIALS.write(path, sorted(trials, key=lambda trial: order.get(trial.setup, -1)))
    for submission, code in {job.submission: job.setup.entrant.code for job in todo}.items():
        if submission.fingerprint() != code:
            warning = f"A file of {submission.name} changed while its trials ran."
            console.print(
                plain(f"{warning} Run the trials again, unless that file is only a log.", "yellow")
            )
    found = {t.setup.renamed(""): t for t in trials} | {t.setup: t for t in trials}
    return [
        (found.get(setup) or found[setup.renamed("")]).renamed(setup.entrant.name)
        for setup in (job.setup for job in jobs)
    ]


def default_workers() -> int:
    return min(len(cores()), 8)


def run_here(
    jobs: Sequence[Job], settings: Settings, workers: int | None
) -> Generator[TrialOutput, None, None]:
    """Yield trials as they end. Closing the generator kills those that are running."""
    workers = max(1, min(workers or default_workers(), len(jobs)))
    stop, places = threading.Event(), itertools.count()

    def share_cores() -> None:
        """Give each trial its own cores, because a search starts a process on every core it has."""
        if sys.platform == "linux" and any(job.may_search for job in jobs):
            os.sched_setaffinity(0, available[next(places) % len(available) :: workers])

    available = cores()
    with ThreadPoolExecutor(workers, initializer=share_cores) as pool:
        try:
            futures = (pool.submit(run_trial, job, settings, stop.is_set) for job in jobs)
            for future in as_completed(futures):
                yield future.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


CONNECT_SECONDS = 10
WORKER_SECONDS = 120


def run_on_cluster(jobs: Sequence[Job], address: str) -> Generator[TrialOutput, None, None]:
    """Like `run_here`. Each worker uses its own settings, so no token is sent."""
    if not jobs:
        return
    servers = {job.participant.model.server for job in jobs if job.participant.model}
    if any(urlsplit(server).password for server in servers if server):
        raise LanternError("No password is sent to a cluster. Give each worker the key instead.")
    with _connect(address) as client:
        from distributed import KilledWorker, as_completed

        futures = [client.submit(_run_on_worker, job, pure=False) for job in jobs]
        for future in as_completed(futures, loop=client.loop):
            if future.status == "cancelled":
                raise LanternError("The cluster went away. Run the same command to resume.")
            try:
                yield future.result()
            except KilledWorker:
                raise LanternError("Workers keep dying. Run the same command to resume.") from None


def _connect(address: str) -> Any:
    if not find_spec("distributed"):
        raise LanternError("--dask needs Dask. Install it with: pip install -e '.[dask]'")
    from distributed import Client

    try:
        client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, asyncio.TimeoutError):
        raise LanternError(
            f"No Dask scheduler answers at {address}. Give the one that `dask scheduler` prints."
        ) from None
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
        found = [client.run_on_scheduler(find_spec, "lantern")]
        if not all([*found, *client.run(find_spec, "lantern").values()]):
            raise LanternError(
                "The cluster cannot import Lantern. Install it for the scheduler and every worker, "
                "or start them with PYTHONPATH set to its folder."
            )
    except (TimeoutError, asyncio.TimeoutError):  # two classes before Python 3.11
        client.close()
        raise LanternError(f"No worker has joined. Start one: dask worker {address}") from None
    except BaseException:
        client.close()
        raise
    return client


def _run_on_worker(job: Job) -> TrialOutput:
    from distributed import get_worker

    worker, settings, entrant = get_worker(), load_settings(), job.setup.entrant
    submission = job.submission
    if not submission.folder.is_dir() or submission.fingerprint(".py") != job.participant.python:
        raise LanternError(
            f"A worker does not have this version of {job.submission.folder}. Give every worker "
            "the same files at the same path."
        )
    own = job.participant.settings(settings)
    if entrant.model and not (own.has_model and model_settings(own) == entrant.model_settings):
        raise LanternError("Give every worker a token and the LLM_ settings that are set here.")
    # A running task cannot be interrupted, but it can see that its client has gone.
    task = worker.state.tasks[worker.get_current_task()]
    return run_trial(job, settings, lambda: task.state == "cancelled")
