"""A few trials as one Markdown table, a row each, with the conditions that a report must state."""

from collections.abc import Sequence

from evaluation.output.markdown import escaped, table
from evaluation.output.tables import number, with_temperature, words
from evaluation.planning.suites import TUNED_GAMES
from evaluation.records import Trial
from evaluation.scoring.summary import Group


def as_markdown(trials: Sequence[Trial]) -> str:
    """The trials share their look-ahead, effort and budget of moves."""
    heads = ["Game", "Seed", "Policy", "Model", "Outcome", "Score", "Max", "Rooms", "Moves"]
    heads += ["Moves by model", "Calls", "Tokens"]
    setup = trials[0].setup
    played = Group("", setup.entrant, tuple(trials))
    effort = f" at effort {setup.entrant.effort:g}" if setup.entrant.effort else ""
    tuned = sorted({trial.setup.game for trial in trials} & {*TUNED_GAMES})
    notes = [
        f"Look-ahead {played.lookahead}{effort}; story's code read: {played.read_code}; "
        f"at most {setup.max_steps} moves.",
        "Scores are the story's own, replayed by the referee, less points from repeated commands.",
        *([f"Lantern was tuned on {', '.join(tuned)}."] if tuned else []),
    ]
    notes += [
        f"{trial.setup.game}, seed {trial.setup.seed}, {words(trial.outcome)}: {trial.error}"
        for trial in trials
        if trial.error
    ]
    rows = (_row(trial.without_repeats()) for trial in trials)
    return table(heads, rows, left=5) + "\n\n" + "".join(f"- {escaped(n)}\n" for n in notes)


def _row(trial: Trial) -> list[str]:
    setup, entrant, account = trial.setup, trial.setup.entrant, trial.account
    figures = [getattr(trial.measured, n, None) for n in ("score", "max_score", "rooms", "moves")]
    figures += [account.model_moves, account.model_calls, account.tokens]
    return [
        setup.game,
        str(setup.seed),
        account.policy or entrant.policy or "unknown",
        with_temperature(entrant.model or "none", entrant.temperature),
        words(trial.outcome),
        *(number(figure, ",d") for figure in figures),
    ]
