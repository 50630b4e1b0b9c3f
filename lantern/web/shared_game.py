"""The end record of a game in which a person played some or all of the moves."""

from collections.abc import Sequence

from lantern.agent.records import StopReason, Summary
from lantern.agent.trace import Trace
from lantern.llm.advisor import Usage
from lantern.protocol import Status


def summary_of(trace: Trace, status: Status, runs: Sequence[Summary], seconds: float) -> Summary:
    """The game as it stands. `runs` are the agent's turns, and `status` may be older than they."""
    header, moves = trace.header, trace.moves
    last = [header.opening, *moves][-1]
    reason: StopReason = "out_of_moves" if len(moves) >= header.max_moves else "stopped"
    if last.game_over:
        reason = "won" if last.won else "game_over"
    asked = [run for run in runs if run.model]
    warnings = [status.score_note, *(warning for run in runs for warning in run.warnings)]
    simulated = [step.simulated_commands for step in trace.steps]
    return Summary(
        stop_reason=reason,
        score=last.score,
        max_score=status.max_score,
        moves=len(moves),
        rooms=tuple(trace.room_map().names().values()),
        policy=header.policy,
        lookahead=header.lookahead,
        simulated_commands=max([status.simulated_commands, *simulated]),
        rehearsal_timed_out=any(run.rehearsal_timed_out for run in runs),
        failed_rehearsals=sum(run.failed_rehearsals for run in runs),
        repeated_points=sum(move.repeated_points for move in moves),
        read_code=header.read_code,
        warnings=tuple(dict.fromkeys(filter(None, warnings))),
        model=header.model,
        model_state=asked[-1].model_state if asked else "none",
        model_problem=asked[-1].model_problem if asked else "",
        model_moves=sum(step.by == "model" for step in trace.steps if step.move),
        usage=Usage(**{n: sum(getattr(run.usage, n) for run in runs) for n in Usage.model_fields}),
        seconds=round(seconds, 2),
    )
