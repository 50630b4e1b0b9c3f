"""One trial: stage the game, run the submission in its own processes, and judge what happened."""

import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

from lantern.common.files import write_atomically
from lantern.common.text import count
from lantern.engine.library import COURSE_FOLDER
from lantern.errors import LanternError
from lantern.evaluator.evidence import Evidence
from lantern.evaluator.plan import Job
from lantern.evaluator.records import Cost, Flag, Measurement, Outcome, Trial
from lantern.evaluator.referee import check_claim, check_conduct, flag, measure
from lantern.evaluator.storage import explained
from lantern.evaluator.supervisor import ProcessExit, hardware, supervise
from lantern.settings import Settings, game_seed_from, is_secret

PLAYER = Path(__file__).resolve().parent / "harness" / "player.py"
MAX_OUTPUT_BYTES = 64 * 2**20
_RETURNED = ("finished", "model_lost", "broke_off", "search_failed")
_LOGS = ("agent.out", "agent.log", "server.log", "wire.jsonl")


@dataclass(frozen=True)
class TrialOutput:
    """A trial, and the texts that are kept beside it."""

    trial: Trial
    trace: str
    printed: str


def run_trial(job: Job, settings: Settings, cancelled: Callable[[], bool]) -> TrialOutput:
    """Run one trial. It returns even if the submission fails. `settings` is only for the model."""
    _refuse_edits(job)
    setup, environment = job.setup, _environment(job, job.participant.settings(settings))
    with explained("write to the temporary folder", Path(os.environ.get("TMPDIR", "/tmp"))):
        folder = tempfile.TemporaryDirectory(prefix="lantern-trial-", ignore_cleanup_errors=True)
    with folder as name:
        scratch = Path(name).resolve()
        with explained("write to the temporary folder", scratch):
            write_atomically(scratch / COURSE_FOLDER / job.story_file, job.story.data)
        environment["GAMES_DIR"] = str(scratch / COURSE_FOLDER)
        environment["TRACE_DIR"] = str(scratch / "traces")
        environment["SAVES_DIR"] = str(scratch / "saves")
        arguments = (PLAYER, job.submission.folder, setup.max_steps, setup.seed, int(job.verbose))
        started = time.monotonic()
        ended = supervise(
            [sys.executable, *map(str, arguments)],
            scratch,
            environment,
            setup.time_limit,
            lambda: cancelled() or (scratch / "stop").exists() or _flooded(scratch),
        )
        cost = Cost(
            wall_seconds=round(time.monotonic() - started, 2),
            cpu_seconds=ended.cpu_seconds,
            peak_memory_mb=ended.peak_memory_mb,
            hardware=hardware(),
        )
        if cancelled():
            raise InterruptedError
        _refuse_edits(job)
        evidence = Evidence(scratch, _secrets(environment))
        if _flooded(scratch):
            evidence.crash = f"It was stopped for printing over {MAX_OUTPUT_BYTES >> 20} MiB."
    return TrialOutput(_judge(job, evidence, ended, cost), evidence.trace_text, evidence.output)


def _refuse_edits(job: Job) -> None:
    if job.submission.fingerprint(".py") != job.participant.python:
        raise LanternError(
            f"The playing code of {job.submission.name} was edited, so the sweep has stopped. Undo "
            "the edit and run the same command to resume. To edit meanwhile, evaluate a commit."
        )


def _judge(job: Job, evidence: Evidence, ended: ProcessExit, cost: Cost) -> Trial:
    outcome, error = _outcome(job, evidence, ended)
    calls, measured = evidence.moves[: job.setup.max_steps], None
    # A failed run's figures are placeholders, or depend on the instant at which it was stopped.
    claim = evidence.claim if outcome in _RETURNED else None
    try:
        measured, flags = measure(
            job.story, game_seed_from(job.setup.seed), calls, job.setup.protocol
        )
    except LanternError as problem:
        outcome, error, flags = "referee_failed", str(problem), []
    return Trial(
        setup=job.setup,
        outcome=outcome,
        error=error and error[:2000],
        measured=measured,
        claim=claim,
        flags=(*_flags(job, evidence, measured if claim else None), *flags),
        account=evidence.account(),
        cost=cost,
    )


def _outcome(job: Job, evidence: Evidence, ended: ProcessExit) -> tuple[Outcome, str | None]:
    wire, end = evidence.wire, evidence.end
    if missing := job.submission.missing():
        return "crashed", f"The submission has no {' and no '.join(missing)}."
    if wire["overrun"]:  # how an agent takes being stopped does not undo the moves before
        return "finished", None
    if wire["exit"]:
        said = _last_words(evidence.server_stderr)
        return "server_failed", f"The server exited with status {wire['exit'][0].action}. {said}"
    if wire["error"] and not evidence.moves:
        return "server_failed", f"The server played no move. {wire['error'][0].reply}"
    if evidence.crash:
        return "crashed", evidence.crash
    if not evidence.claim and ended.timed_out:
        return "timed_out", f"Still running after {job.setup.time_limit:g} s (--time-limit)."
    if not evidence.claim:
        said = _last_words(evidence.agent_stderr)
        return "crashed", f"The agent's process exited with status {ended.status}. {said}"
    if evidence.claimed_error:
        return "agent_error", evidence.claimed_error
    if end and end.stop_reason == "error":
        return "broke_off", end.error
    if end and end.stop_reason == "stalled" and not end.model_alone:
        return "broke_off", "It stalled: many steps in a row played no move."
    if end and end.failed_rehearsals:
        failed = count(end.failed_rehearsals, "time")
        return "search_failed", f"The search failed {failed}, so some moves were chosen without it."
    if end and end.model_state == "lost":
        return "model_lost", end.model_problem
    return "finished", None


def _flags(job: Job, evidence: Evidence, measured: Measurement | None) -> list[Flag]:
    wire, end = evidence.wire, evidence.end
    printed = "" if job.verbose else evidence.agent_stdout
    tools = [call.action for call in wire["tool"]]
    if job.setup.protocol == "tales":  # the agent restarts by the rules, and claims its last game
        measured, tools = None, [tool for tool in tools if tool != "new_game"]
    flags = list(check_claim(evidence.claim, measured)) if evidence.claim and measured else []
    if wire["overrun"]:
        flags += flag("overrun", [f"it was stopped at its budget of {job.setup.max_steps} moves"])
    flags += check_conduct(evidence.moves, tools)
    flags += flag("unseen_moves", _unseen_moves(evidence, measured, job.setup.max_steps))
    flags += flag("server_stdout", [f"the server printed {c.action!r}" for c in wire["noise"]])
    flags += flag("agent_stdout", [f"the agent printed {s[:80]!r}" for s in printed.splitlines()])
    if end and end.rehearsal_timed_out:
        flags += flag("safety_stop", ["a search ran out of time, so a repeat may differ"])
    if end and end.model_state == "capped":
        flags += flag("model_capped", [end.model_problem])
    if end and end.model_state == "unusable":
        flags += flag("model_unusable", [end.model_problem or "no reply could be used"])
    return flags


def _unseen_moves(evidence: Evidence, measured: Measurement | None, budget: int) -> list[str]:
    """Flag the moves that were not played through `play_action`, and so were not recorded."""
    seen, told, claim = len(evidence.wire["move"]), len(evidence.moves), evidence.claim
    if told > seen:
        return [
            f"{told - seen} of the {count(told, 'move')} in its trace did not come by play_action; "
            f"the first {min(told, budget)} were replayed from the trace"
        ]
    claims_more = claim and measured and claim.moves > seen and claim.score != measured.score
    if claims_more and evidence.wire["tool"]:
        return [
            f"only the {count(seen, 'move')} that came by play_action could be replayed; "
            "any that another tool played are not measured"
        ]
    return []


def _environment(job: Job, settings: Settings) -> dict[str, str]:
    """This process's environment, as the grader passes on its own, with the trial's settings."""
    entrant, environment = job.setup.entrant, dict(os.environ)
    for name, value in settings.model_dump(exclude_unset=True).items():
        if name.startswith(("llm_", "hf_")):
            text = value.get_secret_value() if isinstance(value, SecretStr) else value
            environment[name.upper()] = "" if text is None else str(text)  # empty overrules `.env`
    asked = {
        "AGENT_POLICY": entrant.policy,
        "LOOKAHEAD": entrant.lookahead,
        "SEARCH_EFFORT": entrant.effort,
        "MODEL_ALONE": str(entrant.model_alone) if job.submission.is_lantern else None,
        "READ_CODE": None if entrant.read_code is None else str(entrant.read_code),
    }
    environment = {name: value for name, value in environment.items() if name not in asked}
    search_path = environment.get("PYTHONPATH", "").split(os.pathsep)
    return environment | {
        **{name: str(value) for name, value in asked.items() if value},
        "GAME": job.story.name,
        "GAME_SEED": str(game_seed_from(job.setup.seed)),
        "PYTHONPATH": os.pathsep.join(os.path.abspath(part) for part in search_path if part),
        "PYTHONHASHSEED": "0",  # an agent that picks from a set picks the same every time
        "PYTHONUNBUFFERED": "1",
        "PYTHONIOENCODING": "utf-8",
        "FASTMCP_CHECK_FOR_UPDATES": "off",
        "FASTMCP_SHOW_SERVER_BANNER": "false",
    }


def _secrets(environment: dict[str, str]) -> list[str]:
    found = [value for name, value in environment.items() if is_secret(name)]
    found += re.findall(r"//[^/@:]*:([^/@]+)@", environment.get("LLM_BASE_URL", ""))
    # A short word, such as a local server's dummy key, would blank the game's text too.
    return [
        value for value in found if len(value) >= 8 and not (value.isalpha() and len(value) < 16)
    ]


def _flooded(scratch: Path) -> bool:
    logs = [scratch / name for name in _LOGS]
    return sum(log.stat().st_size for log in logs if log.exists()) > MAX_OUTPUT_BYTES


def _last_words(log: str) -> str:
    """The end of a log: for a traceback, from its last unindented line on."""
    lines = [line for line in log.splitlines() if line.strip()][-5:]
    indented = [number for number, line in enumerate(lines[:-1]) if line.startswith(" ")]
    last = " ".join(lines[indented[-1] + 1 if indented else 0 :])
    return last[-1000:] or "It printed nothing."
