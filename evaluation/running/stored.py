"""Stored runs: finding the one to resume, saying why one cannot be, and reading them back."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from evaluation.planning.plan import Job
from evaluation.planning.suites import story_names
from evaluation.records import Setup, Trial
from evaluation.storage import Format
from lantern.errors import LanternError

TRIALS = Format("lantern-trials", 1, Trial)
TRIALS_FILE = "trials.jsonl"
RUNS = Path("runs")
_CALLED = {
    "code": "playing code",
    "max_steps": "budget of moves",
    "model_settings": "model's server, caps or options",
    "story_md5": "story file",
}


def trace_path(folder: Path, setup: Setup) -> Path:
    return folder / "traces" / f"{setup.game}-{setup.key}.jsonl"


def is_stored_run(path: Path) -> bool:
    return path.is_file() or (path / TRIALS_FILE).is_file()


def read_trials(path: Path) -> list[Trial]:
    """The latest trial of each setup in a sweep's folder or file, and where its trace is."""
    file = path / TRIALS_FILE if path.is_dir() else path
    latest = {trial.setup: trial for trial in TRIALS.read(file)}
    return [
        trial.model_copy(update={"trace": trace})
        if (trace := trace_path(file.parent, setup)).exists()
        else trial
        for setup, trial in latest.items()
    ]


def stored_trials(paths: Sequence[Path], games: Sequence[str]) -> list[Trial]:
    """The trials of these runs, perhaps in only some games. Of several runs, each is named."""
    trials: list[Trial] = []
    for path in dict.fromkeys(paths):
        if not (own := read_trials(path)):
            raise LanternError(f"{path} holds no trial yet. Run its sweep again to resume it.")
        trials += (t.renamed(f"{t.setup.entrant.name} in {path}") if paths[1:] else t for t in own)
    if games:
        played = sorted({trial.setup.game for trial in trials})
        wanted = story_names(games, played)
        trials = [trial for trial in trials if trial.setup.game in wanted]
    setups = [trial.setup for trial in trials]
    if (
        len({(setup.entrant, setup.game, setup.seed) for setup in setups}) < len(setups)
        or len({setup.max_steps for setup in setups}) > 1
        or len({(s.game, s.story_md5) for s in setups}) > len({s.game for s in setups})
    ):
        raise LanternError(
            "These trials have different limits or stories, so they cannot be compared. To report "
            "one sweep, run its own command again with --run-dir: nothing is played twice."
        )
    return trials


def folder_for(jobs: Sequence[Job], *, retry_failed: bool = False) -> Path:
    """The folder of this very sweep if it was left unfinished, and otherwise a new one."""
    name = hashlib.sha256(" ".join(job.setup.key for job in jobs).encode()).hexdigest()[:8]
    folders = (RUNS / f"{name}-{number}" for number in itertools.count(1))
    used = list(itertools.takewhile(lambda folder: (folder / TRIALS_FILE).exists(), folders))
    if used and (retry_failed or len(read_trials(used[-1])) < len(jobs)):
        return used[-1]
    return RUNS / f"{name}-{len(used) + 1}"


def why_not_resumed(jobs: Sequence[Job], folder: Path) -> Iterator[str]:
    """Why the trials in `folder`, or if it is new those of the latest run, are played again."""
    files = sorted(RUNS.glob(f"*/{TRIALS_FILE}"), key=lambda file: file.stat().st_mtime)
    earlier = folder if is_stored_run(folder) or not files else files[-1].parent
    stored: list[Setup] = []
    with suppress(LanternError):  # another run's damage is no concern of this one
        stored = [trial.setup for trial in read_trials(earlier)]
    changes = [
        min(found, key=len)
        for job in jobs
        if (found := [_changes(old, job.setup) for old in stored if _is_akin(old, job.setup)])
    ]
    changed = ", ".join(dict.fromkeys(itertools.chain.from_iterable(changes)))
    if earlier == folder:
        if changed:
            again = sum(map(bool, changes))
            yield f"{again} of the trials cannot be resumed from {folder}. Changed: {changed}."
    elif changes and not (earlier / "report.html").exists():
        reuse = f"the games, seeds or entrants; --run-dir {earlier} reuses the trials that fit"
        yield f"{earlier} is unfinished, but cannot be resumed. Changed: {changed or reuse}."
    elif changes and not changed:
        yield f"{earlier} ran to its end, so this is a new run. --show {earlier} reports that one."


def _is_akin(old: Setup, new: Setup) -> bool:
    return (old.entrant.name, old.game, old.seed) == (new.entrant.name, new.game, new.seed)


def _changes(old: Setup, new: Setup) -> list[str]:
    before, after = (s.entrant.model_dump() | s.model_dump(exclude={"entrant"}) for s in (old, new))
    names = [name for name in before if before[name] != after[name]]
    follows = "time_limit" if len(names) > 1 else ""  # by default, from the others
    return [f"the {_CALLED.get(name, name.replace('_', ' '))}" for name in names if name != follows]
