"""Results as JSON, in the course's shape with more keys, and as CSV with a row for each trial."""

import csv
import io
import json
from typing import Any

from evaluation.records import REFERENCE, Trial
from evaluation.scoring.stats import Estimate, normalised
from evaluation.scoring.summary import Row, SweepSummary
from lantern.common.text import printable

JSON_VERSION = 1


def as_json(summary: SweepSummary) -> str:
    """One entrant on one game is the course's object itself. The reference is not counted."""
    document: dict[str, Any] = {"format": "lantern-evaluation", "version": JSON_VERSION}
    results = [_result(row) for row in summary.rows]
    own = [result for result in results if result["student_id"] != REFERENCE]
    if len(own) == 1:
        document |= own[0]
        if len(results) > 1:
            document["reference"] = next(result for result in results if result is not own[0])
    else:
        document["results"] = results
    document["leaderboard"] = [
        {
            "rank": standing.rank,
            "student_id": standing.label,
            "mean_score": standing.score,
            "mean_normalised": standing.normalised,
            "mean_locations": standing.rooms,
            "successful_trials": len(standing.finished),
            "failed_trials": standing.failed,
            "model_lost_trials": standing.model_lost,
            "flagged_trials": standing.flagged,
        }
        for standing in summary.standings
    ]
    document["comparisons"] = [
        {
            "student_id": pair.label,
            "baseline": pair.baseline,
            "game": pair.game,
            "scope": pair.scope,
            "verdict": pair.verdict,
            "pairs": pair.difference.n,
            "mean_difference": pair.difference.mean,
            "interval": _interval(pair.difference),
            "wins": pair.wins,
            "ties": pair.ties,
            "losses": pair.losses,
        }
        for pair in summary.comparisons
    ]
    return json.dumps(document, indent=2) + "\n"


def as_csv(summary: SweepSummary) -> str:
    lines = []
    for row in summary.rows:
        for number, trial in enumerate(row.trials, 1):
            facts = _trial(trial, number)
            claimed = facts.pop("claimed") or {}
            facts["flags"] = "; ".join(f"{flag.kind}: {flag.detail}" for flag in trial.flags)
            facts["tool_calls"] = "; ".join(f"{t}: {n}" for t, n in facts["tool_calls"].items())
            lines.append(
                {"student_id": row.label, "game": row.game, "max_steps": trial.setup.max_steps}
                | facts
                | {f"claimed_{key}": claimed.get(key) for key in ("score", "rooms")}
            )
    text = io.StringIO()
    writer = csv.DictWriter(text, list(lines[0]))
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in line.items()} for line in lines)
    return text.getvalue()


def _result(row: Row) -> dict[str, Any]:
    score, means = row.score, row.means
    return {
        "student_id": row.label,
        "game": row.game,
        "num_trials": len(row.trials),
        "max_steps": row.trials[0].setup.max_steps,
        "successful_trials": len(row.finished),
        "failed_trials": row.failed,
        "model_lost_trials": row.model_lost,
        "flagged_trials": row.flagged,
        "code": row.entrant.code,
        "summary": {
            "mean_score": score.mean if score else None,
            "std_score": (score.std or 0.0) if score else None,
            "min_score": int(score.minimum) if score else None,
            "max_score": int(score.maximum) if score else None,
            "mean_locations": means.pop("rooms"),
            **{f"mean_{name}": value for name, value in means.items()},
            "score_interval": _interval(score),
            "mean_normalised": row.normalised.mean if row.normalised else None,
        },
        "trials": [_trial(trial, number) for number, trial in enumerate(row.trials, 1)],
    }


def _trial(trial: Trial, number: int) -> dict[str, Any]:
    run = trial.measured.model_dump(exclude={"transcript"}) if trial.measured else {}
    share = normalised(run.get("score"), run.get("max_score"))
    return {
        "trial_number": number,
        "seed": trial.setup.seed,
        "game_seed": run.get("game_seed"),
        "outcome": trial.outcome,
        "ending": trial.ending,
        "trace": trial.trace and str(trial.trace),
        "final_score": run.get("score"),
        "repeated_points": run.get("repeated_points"),
        "max_score": run.get("max_score"),
        "score_percentage": None if share is None else round(100 * share, 2),
        "moves": run.get("moves"),
        "locations_visited": run.get("rooms"),
        "game_completed": run.get("game_over"),
        "error": trial.error,
        "claimed": trial.claim.model_dump() if trial.claim else None,
        "flags": [flag.model_dump() for flag in trial.flags],
        "effort": trial.setup.entrant.effort,
        **trial.account.model_dump(exclude={"thoughts", "chosen_by", "other_calls"}),
        "read_code": trial.read_code,
        "temperature": trial.setup.entrant.temperature if trial.account.model else None,
        **trial.cost.model_dump(),
    }


def _interval(found: Estimate | None) -> list[float | None] | None:
    return [found.low, found.high] if found and found.low is not None else None


def _cell(value: object) -> object:
    """Keep a spreadsheet from running text as a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
