"""Run trials on a Dask cluster. Each worker uses its own settings, so no token is sent."""

import asyncio
from collections.abc import Generator, Sequence
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from evaluation.planning.models import model_settings
from evaluation.planning.plan import Job
from evaluation.running.trial import TrialOutput, run_trial
from lantern.errors import LanternError
from lantern.settings import load_settings

CONNECT_SECONDS = 10
WORKER_SECONDS = 120


def run_on_cluster(jobs: Sequence[Job], address: str) -> Generator[TrialOutput, None, None]:
    """Yield trials as they end. Closing the generator kills those that are running."""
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
        found = [client.run_on_scheduler(find_spec, "evaluation")]
        if not all([*found, *client.run(find_spec, "evaluation").values()]):
            raise LanternError(
                "The cluster cannot import `evaluation`. Start the scheduler and every worker "
                "with PYTHONPATH set to Lantern's folder."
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
    if not job.submission.folder.is_dir() or job.submission.fingerprint() != entrant.code:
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
