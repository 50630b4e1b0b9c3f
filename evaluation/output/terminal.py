"""Results in a terminal. What a submission wrote is shown as text, never as markup."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from evaluation.output.tables import (
    UNKNOWN,
    ResultTable,
    conditions,
    headline,
    reached,
    tables,
)
from evaluation.records import Trial
from evaluation.scoring.summary import SweepSummary
from lantern.common.text import printable


def show_summary(summary: SweepSummary, console: Console) -> None:
    for table in tables(summary):
        console.print()
        _show_table(table, console)
    console.print()
    console.print(plain(conditions(summary)))
    console.print(plain(headline(summary), "bold" if summary.all_finished else "bold red"))


def show_trial(trial: Trial, console: Console) -> None:
    setup, entrant = trial.setup, trial.setup.entrant
    code = "reading the code" if trial.read_code else None
    asked = [entrant.name, entrant.policy, entrant.lookahead, code, entrant.model]
    asked += ["alone"] * entrant.model_alone
    who = " ".join(filter(None, asked))
    line = f"{who}, {setup.game}, seed {setup.seed}: {trial.ending}; {reached(trial)}"
    console.print(plain(line, "" if trial.outcome == "finished" else "red"), soft_wrap=True)
    if trial.error:
        console.print(plain(trial.error, "red"), soft_wrap=True)


def plain(text: str, style: str = "") -> Text:
    return Text("\n".join(map(printable, text.split("\n"))), style)


def _show_table(table: ResultTable, console: Console) -> None:
    """A game or an entrant that every row shares goes in the title, to leave room for figures."""
    shared = {
        index: table.rows[0][index]
        for index, name in enumerate(table.columns)
        if name in ("Game", "Entrant") and len({row[index] for row in table.rows}) == 1
    }
    paths = [i for i, name in enumerate(table.columns) if name in ("Trace", "Side by side")]
    shown = [index for index in range(len(table.columns)) if index not in [*shared, *paths]]
    drawn = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for index in shown:
        drawn.add_column(
            table.columns[index],
            justify="right" if index in table.numeric else "left",
            overflow="fold",
        )
    for row in table.rows:
        drawn.add_row(*(plain(row[index]) for index in shown))
    about = f" ({', '.join(shared.values())})" if shared else ""
    console.print(plain(table.title, "bold") + plain(about))
    console.print(drawn)
    for index in paths:  # below the table, where they stay whole and can be copied
        for number, row in enumerate(table.rows, 1):
            if row[index] != UNKNOWN:
                line = f"{table.columns[index]}, row {number}: {row[index]}"
                console.print(plain(line, "dim"), soft_wrap=True)
    if table.note:
        console.print(plain(table.note, "dim"))
