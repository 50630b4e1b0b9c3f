"""Print the tables of docs/results.md from the evaluator's stored runs.

With no run, it prints the published trials. Games on which Lantern was tuned are kept apart.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from lantern.errors import LanternError
from lantern.evaluator.command import run_command
from lantern.evaluator.games import PAPER_GAMES, TUNED_GAMES, published
from lantern.evaluator.records import Trial
from lantern.evaluator.storage import TRIALS, read_trials, replace_file
from lantern.evaluator.summary import estimate, mean, normalised
from lantern.evaluator.tables import escaped, interval, markdown_table, number
from lantern.settings import PROJECT_DIR
from lantern.views.charts import Point, comparison_chart

RESULTS = PROJECT_DIR / "evaluation" / "results"
OTHERS = {
    "nail": "NAIL",
    "drrn": "DRRN",
    "tales_best_llm": "TALES, best model",
    "best_published": "Best published",
    "walkthrough_100_moves": "Walkthrough, 100 moves",
}
GROUPS: dict[str, Callable[[str], bool]] = {
    "Games not used in tuning": lambda game: game not in TUNED_GAMES,
    "The games of the Jericho paper": lambda game: game in PAPER_GAMES,
    "Other games used in tuning": lambda game: game in TUNED_GAMES and game not in PAPER_GAMES,
}
Scores = dict[str, float | None]
"""The mean score in each game."""


def conditions_of(trial: Trial) -> str:
    account, effort = trial.account, trial.setup.entrant.effort
    parts = [account.policy, account.lookahead, account.model or "no model"]
    if account.lookahead == "search":
        parts += [f"effort {effort:g}" if effort else "default effort"]
        parts += ["code read" if trial.read_code else "code not read"]
    return ", ".join([*(part or "unknown" for part in parts), f"{trial.setup.max_steps} moves"])


def section(title: str, trials: Sequence[Trial]) -> tuple[str, str]:
    """The Markdown and the chart for one group of games."""
    columns: dict[str, list[Trial]] = defaultdict(list)
    for trial in trials:
        columns[conditions_of(trial)].append(trial)
    games = sorted({trial.setup.game for trial in trials})
    maxima = {t.setup.game: t.measured.max_score for t in trials if t.measured}
    scores = {name: _mean_scores(own, games) for name, own in columns.items()}
    if games[0] in PAPER_GAMES:
        for key, name in OTHERS.items():
            figures = ((game, published()[game][key]) for game in games)
            scores[name] = {game: float(figure) if figure else None for game, figure in figures}
    shares = {
        name: {g: s for g in games if (s := normalised(own[g], maxima.get(g))) is not None}
        for name, own in scores.items()
    }
    heads = ["Agent", "Games", "Mean share of the maximum", "95% interval", "Seeds", "Finished"]
    heads += ["Rooms", "Simulated commands", "CPU seconds"]
    means = [
        [name, str(len(own)), number(mean(own.values()), ".1%")]
        + ([*_method(columns[name], own.values())] if name in columns else [""] * 6)
        for name, own in shares.items()
    ]
    rows = [
        [
            game,
            number(maxima.get(game), "d"),
            *(number(own[game], ".4g") for own in scores.values()),
        ]
        for game in games
    ]
    by_game = markdown_table(["Game", "Max", *scores], rows)
    drawn = [*columns, "Best published", OTHERS["walkthrough_100_moves"]]
    series = {n: {g: Point(s) for g, s in shares[n].items()} for n in drawn if shares.get(n)}
    chart = comparison_chart(series, title=f"{title}: share of the maximum") if series else ""
    return f"## {title}\n\n{markdown_table(heads, means)}\n\n{by_game}\n", chart


def _mean_scores(trials: Sequence[Trial], games: Sequence[str]) -> Scores:
    runs = [(t.setup.game, t.measured) for t in trials if t.outcome == "finished"]
    return {game: mean(run.score for g, run in runs if run and g == game) for game in games}


def _method(trials: Sequence[Trial], shares: Iterable[float]) -> Iterator[str]:
    done = [trial for trial in trials if trial.outcome == "finished"]
    yield interval(estimate(shares, 0, 1), ".1%", "games")
    yield str(len({trial.setup.seed for trial in trials}))
    yield f"{len(done)}/{len(trials)}"
    yield number(mean(trial.measured.rooms for trial in done if trial.measured))
    yield number(mean(trial.account.simulated_commands for trial in done), ",.0f")
    yield number(mean(trial.cost.cpu_seconds for trial in done), ".0f")


def _notes(trials: Sequence[Trial]) -> Iterator[str]:
    for name, values in (
        ("Seeds", {str(trial.setup.seed) for trial in trials}),
        ("Playing code", {trial.setup.entrant.code for trial in trials}),
        ("Hardware", {trial.cost.hardware for trial in trials}),
    ):
        yield f"{name}: {'; '.join(sorted(values))}."
    flagged = sorted({(flag.kind, trial.setup.game) for trial in trials for flag in trial.flags})
    for kind in dict(flagged):
        yield f"The referee's flag {kind}: {', '.join(g for k, g in flagged if k == kind)}."
    for trial in trials:
        if trial.outcome != "finished":
            yield f"In no mean: {trial.setup.game} ({conditions_of(trial)}), {trial.ending}."


def _in_brief(trial: Trial) -> Trial:
    """The trial without the story's text, which is its author's, or the agent's thoughts."""
    account = trial.account.model_copy(update={"thoughts": (), "chosen_by": (), "other_calls": ()})
    if run := trial.measured:
        last = run.transcript[-1].model_copy(update={"text": ""})
        run = run.model_copy(update={"transcript": (last,)})
    return trial.model_copy(update={"account": account, "measured": run})


def print_tables(runs: Sequence[Path], publish_in: Path | None) -> int:
    stored = [*{t.setup.renamed(""): t for run in runs for t in read_trials(run)}.values()]
    if not stored or any(trial.setup.protocol != "course" for trial in stored):
        raise LanternError("Give runs that hold trials, all played by the course's rules.")
    trials = [trial.without_repeats() for trial in stored]
    for title, belongs in GROUPS.items():
        if own := [trial for trial in trials if belongs(trial.setup.game)]:
            text, chart = section(title, own)
            print(text)
            if publish_in and chart and own[0].setup.game in PAPER_GAMES:
                replace_file(publish_in / "scores.svg", chart)
    print("## Method\n", *(f"- {escaped(note)}" for note in _notes(trials)), sep="\n")
    if publish_in:
        TRIALS.write(publish_in / "trials.jsonl", map(_in_brief, stored))
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m evaluation.benchmarks.tables", description=__doc__)
    parser.add_argument("runs", type=Path, nargs="*", default=[RESULTS], metavar="RUN")
    publishing = "replace the trials and the chart in this folder, such as evaluation/results"
    parser.add_argument("--publish", type=Path, metavar="DIR", help=publishing)
    flags = parser.parse_args(argv)
    return run_command(lambda: print_tables(flags.runs, flags.publish))


if __name__ == "__main__":
    sys.exit(main())
