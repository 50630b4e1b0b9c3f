"""The files that can be made of a sweep: JSON, CSV, charts, transcripts and reports."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from lantern.agent.trace import read_trace
from lantern.common.game_map import RoomMap
from lantern.common.text import clip, numbered, plain, printable
from lantern.errors import LanternError
from lantern.evaluator import tables
from lantern.evaluator.evidence import tool_of
from lantern.evaluator.records import REFERENCE, Trial
from lantern.evaluator.storage import digest, explained, write_output, written_outputs
from lantern.evaluator.summary import Estimate, Row, SweepSummary, normalised
from lantern.evaluator.tables import as_markdown, reached
from lantern.protocol import Move
from lantern.views.charts import Curve, Point, comparison_chart, score_curves
from lantern.views.map import legend_html, map_svg

_FORMATS = {kind: kind for kind in (".json", ".md", ".csv", ".html", ".svg", ".txt")}
_FORMATS |= {".markdown": ".md", ".htm": ".html"}


def format_of(path: Path, otherwise: str) -> str:
    return _FORMATS.get(path.suffix.lower(), otherwise)


def render(kind: str, summary: SweepSummary, folder: Path, with_prompts: bool) -> str:
    """The text of an output file of this kind. Its links are relative to `folder`."""
    match kind:
        case ".md":
            return as_markdown(summary, folder)
        case ".csv":
            return as_csv(summary)
        case "moves":
            return moves_as_csv(summary)
        case ".html":
            return as_html(summary, folder, with_prompts)
        case ".txt":
            return "\n\n".join(text for _, text in _transcripts(summary, with_prompts))
        case ".svg":
            if chart := comparison(summary):
                return chart
            raise LanternError("There is no chart: no finished trial has a score and a maximum.")
    return as_json(summary)


def write_all(summary: SweepSummary, folder: Path, with_prompts: bool) -> Iterator[str]:
    """Write the reports, charts, transcripts and moves, and yield lines for the user.

    A file that the user wrote or edited is left alone, and ours gets a numbered name beside it.
    """
    charts = {f"{_slug(game)}-by-move": chart for game, chart in curves(summary).items()}
    charts["scores"] = comparison(summary)
    files = {f"charts/{name}.svg": chart for name, chart in charts.items() if chart}
    names, texts = zip(*_transcripts(summary, with_prompts), strict=True)
    for name, text in zip(numbered(map(_slug, names)), texts, strict=True):
        files[f"transcripts/{name}.txt"] = text
    for name, kind in (("moves.csv", "moves"), ("report.md", ".md"), ("report.html", ".html")):
        files[name] = render(kind, summary, folder, with_prompts)
    ours = written_outputs()
    for name, text in files.items():
        wanted = path = folder / name
        number, same = 1, digest(text.encode(errors="replace"))
        with explained("read", wanted):
            while path.exists() and digest(path.read_bytes()) not in {same} | ours:
                number += 1
                path = wanted.with_stem(f"{wanted.stem}-{number}")
        write_output(path, text)
        if path != wanted:
            yield f"Wrote {path}, and left your own {wanted} alone."
        elif name == "report.html":
            yield f"Wrote {path}"


def _transcripts(summary: SweepSummary, with_prompts: bool) -> Iterator[tuple[str, str]]:
    for row in summary.rows:
        for number, trial in enumerate(row.trials, 1):
            yield f"{row.game}-{row.label[:120]}-{number}", as_text(row.label, trial, with_prompts)


def _slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.lower(), flags=re.ASCII).strip("-")


JSON_VERSION = 1
_OF_A_MOVE = (
    *("action", "text", "score", "score_change", "repeated_points", "loc_id", "location"),
    *("moved", "failed", "died", "won", "game_over"),
)


def as_json(summary: SweepSummary) -> str:
    """The results as JSON. One entrant on one game gives the course's own format.

    The reference entrant does not count as a second entrant.
    """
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
    return csv_of(lines)


def moves_as_csv(summary: SweepSummary) -> str:
    """A row for each move of each trial. Move 0 is the opening."""
    lines = []
    for row in summary.rows:
        for number, trial in enumerate(row.trials, 1):
            facts = {"entrant": row.label, "model": trial.account.model, "game": row.game}
            about = facts | {"trial": number, "seed": trial.setup.seed, "outcome": trial.outcome}
            choosers = dict(enumerate(trial.account.chosen_by, 1))
            thoughts = dict(enumerate(trial.account.thoughts, 1))
            for move in trial.measured.transcript if trial.measured else ():
                n = move.moves
                choice = {"move": n, "by": choosers.get(n), "thought": thoughts.get(n)}
                lines.append(about | choice | {name: getattr(move, name) for name in _OF_A_MOVE})
    return csv_of(lines)


def csv_of(lines: Sequence[Mapping[str, object]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(name for line in lines for name in line)))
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
        "model_points": trial.gains["model"] if trial.account.chosen_by else None,
        "protocol": trial.setup.protocol,
        "restarts": run.get("restarts"),
        "jericho_score": run.get("jericho_score"),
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


MOST_CHARTED = 7
"""More entrants than this cannot be told apart in a chart, so the best are drawn."""


def comparison(summary: SweepSummary) -> str:
    """A chart of each entrant's score in each game. It is empty if no maximum is known."""
    series: dict[str, dict[str, Point]] = {label: {} for label in _labels(summary)}
    for row in summary.rows:
        if row.label in series and (share := row.normalised):
            series[row.label][row.game] = Point(share.mean, share.low, share.high)
    if not any(series.values()):
        return ""
    return comparison_chart(series, title="Mean share of the maximum score, with its 95% interval")


def curves(summary: SweepSummary) -> dict[str, str]:
    """For each game with a score, the score after each move of each finished trial."""
    labels = _labels(summary)
    found: dict[str, list[Curve]] = {}
    for row in summary.rows:
        for run in row.measured if row.label in labels else ():
            if run.score is not None:
                found.setdefault(row.game, []).append(Curve(row.label, _scores(run.transcript)))
    colours = [Curve(label, ()) for label in labels]  # so that each keeps one in every chart
    return {
        game: score_curves(colours + own, title=game, moves=summary.max_steps)
        for game, own in found.items()
    }


def _labels(summary: SweepSummary) -> list[str]:
    best = {standing.label for standing in summary.standings[:MOST_CHARTED]}
    return list(dict.fromkeys(row.label for row in summary.rows if row.label in best))


def _scores(transcript: Sequence[Move]) -> list[int]:
    """A move that could not be replayed leaves the score as it was."""
    scores: list[int] = []
    repeated = 0
    for move in transcript:
        repeated += move.repeated_points
        scores += scores[-1:] * (move.moves - len(scores))
        scores.append((move.score or 0) - repeated)
        repeated = 0 if move.game_over else repeated
    return scores


class TranscriptRow(NamedTuple):
    """One row of a transcript: a move, or a tool call that was not a move."""

    move: Move | None
    command: str
    reply: str
    by: str
    thought: str
    prompts: tuple[str, ...] = ()


def rows_of(trial: Trial, with_prompts: bool) -> Iterator[TranscriptRow]:
    """A trial's transcript. The game's text comes from the referee's replay.

    The thoughts and other calls come from the trace, or else from the agent's history.
    """
    account = trial.account
    thoughts, choosers = dict(enumerate(account.thoughts, 1)), dict(enumerate(account.chosen_by, 1))
    prompts: dict[int, tuple[str, ...]] = {}
    between: dict[int, list[TranscriptRow]] = defaultdict(list)
    played, system = 0, ""
    for step in read_trace(trial.trace).steps if trial.trace else ():
        asked = []
        for call in step.model_calls if with_prompts else ():
            if call.prompt.system != system:
                asked.append(f"System prompt:\n{(system := call.prompt.system)}")
            asked += [f"Prompt:\n{call.prompt.user}", f"Model's reply:\n{call.reply.text}"]
        if step.move:
            played += 1
            prompts[played] = tuple(asked)
        else:
            arguments = json.dumps(step.arguments, ensure_ascii=False) if step.arguments else ""
            said = f"{tool_of(step)} {arguments}".strip(), clip(step.observation, 600)
            between[played].append(
                TranscriptRow(None, *said, step.chooser, step.thought, tuple(asked))
            )
    for old in () if trial.trace else account.other_calls:
        between[old.after_move].append(
            TranscriptRow(None, old.call, old.answer, old.by, old.thought)
        )
    for move in trial.measured.transcript if trial.measured else ():
        n = move.moves
        by, thought = choosers.get(n, ""), thoughts.get(n, "")
        yield TranscriptRow(move, move.action, move.text, by, thought, prompts.get(n, ()))
        yield from between[n]


def as_text(label: str, trial: Trial, with_prompts: bool) -> str:
    setup = trial.setup
    parts = [f"{setup.game}, {label}, seed {setup.seed}: {trial.ending}; {reached(trial)}"]
    for row in rows_of(trial, with_prompts):
        number = f"{row.move.moves} >" if row.move else "(no move)"
        command = f"{number} {row.command}" + (f"  [{row.by}]" if row.by else "")
        change = row.move.score_change if row.move else 0
        lines = [*row.prompts, row.thought and f"Thought: {row.thought}"]
        lines += [command if row.move is None or row.move.moves else "", row.reply]
        parts.append("\n".join(filter(None, [*lines, f"[{change:+d} points]" if change else ""])))
    return plain("\n\n".join(parts)) + "\n"


def as_html(summary: SweepSummary, folder: Path = Path(), with_prompts: bool = False) -> str:
    """The HTML report. Its links are relative to `folder`."""
    pages = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return pages.get_template("report.html.jinja").render(
        summary=summary,
        folder=folder,
        text=tables,
        comparison=comparison(summary),
        curves=curves(summary),
        most_charted=MOST_CHARTED,
        map_of=lambda moves: map_svg(RoomMap.of(moves[0], moves[1:]).as_map()),
        map_legend=legend_html(),
        rows_of=lambda trial: rows_of(trial, with_prompts),
    )
