"""What the Play tab offers a person, as HTML with buttons: advice, saves and questions."""

from collections.abc import Sequence
from html import escape

from lantern.common.text import count
from lantern.engine.titles import title_of
from lantern.protocol import Lookahead, Move, Route, ValidActions
from lantern.server.records import Hint, SaveSummary
from lantern.server.saves import MAX_NAME_CHARACTERS
from lantern.web.game import LAST_HINT, Advice
from lantern.web.saved_games import may_restore
from lantern.web.transcript import badges, tag


def advice(given: Advice | None) -> str:
    """What a peek, the valid actions or a hint found, with buttons that play the commands."""
    if isinstance(given, Move):
        body = _command(given.action) + badges(given) + tag("p", "story", given.text.strip())
        return _box("A peek. Nothing has been played", body)
    if isinstance(given, ValidActions):
        body = "".join(map(_command, given.actions)) or tag("p", "quiet", "None was found.")
        return _box("Valid actions" + (" (there may be more)" if given.partial else ""), body)
    if isinstance(given, Hint):
        return _box(f"Hint {given.level} of {LAST_HINT}", _hint(given) + _setback(given))
    if isinstance(given, Route):
        body = "".join(_command(step.action) for step in given.steps)
        return _box(
            f"A route to {given.score} points", body or tag("p", "quiet", "None was found.")
        )
    return ""


def save_form(suggestion: str) -> str:
    return _box(
        "Save this game",
        f'<form data-do="save"><input aria-label="Name of the save" value="{escape(suggestion)}" '
        f'maxlength="{MAX_NAME_CHARACTERS}" required><button class="chip">Save it</button></form>'
        + tag("p", "quiet", "A save of the same name is replaced."),
    )


def saved(save: SaveSummary) -> str:
    return _box("Saved", tag("p", "note", f"“{save.name}”: {_whereabouts(save)}."))


def save_list(saves: Sequence[SaveSummary], lookahead: Lookahead) -> str:
    """Each story that has saves, the latest played first."""
    rows = []
    for game in dict.fromkeys(save.game for save in saves):
        rows.append(tag("p", "note", title_of(game)))
        for save in (save for save in saves if save.game == game):
            if may_restore(save.name, lookahead):
                button = _button(save.name, "restore", f"{game}/{save.name}")
            else:
                button = tag("span", "quiet", f"{save.name}, off at look-ahead {lookahead}: ")
            when = f"{_whereabouts(save)}, {save.saved_at:%Y-%m-%d %H:%M} UTC"
            rows.append(f"<div>{button}{tag('span', 'quiet', when)}</div>")
    return _box("Your saved games", "".join(rows) or tag("p", "quiet", "There are none yet."))


def new_game_question(moves: int) -> str:
    words = f"Leave this game after {count(moves, 'move')}? It stays under Restore."
    buttons = _button("Start a new game", "new game") + _button("Keep playing", "nothing")
    return f'<div class="question" role="alert">{tag("p", "note", words)}{buttons}</div>'


def _hint(given: Hint) -> str:
    if not given.found:
        none = tag("p", "note", "No way to more points or a new room has been found from here.")
        again = tag("span", "quiet", "The search goes on. ") + _button(
            "Ask again", "hint", given.level
        )
        return none + again * given.searching
    prize = count(given.points, "point") if given.points else "a new room"
    words = f"There is a way to {prize}. Where to look: {given.where}."
    words += f" Think about {given.what}." if given.what else ""
    if given.command is None:
        return tag("p", "note", words) + _button("Tell me more", "hint", given.level + 1)
    command = _button(given.command or "(Enter)", "follow", given.command)
    return tag("p", "note", words) + tag("span", "quiet", "Next command: ") + command


def _setback(given: Hint) -> str:
    if (lost := given.setback) is None:
        return ""
    words = (
        f"Before move {lost.move}, “{lost.action}”, a score of {lost.score_before} was in reach. "
        f"The best found now is {lost.score_now}."
    )
    undo = _button(f"Undo {count(lost.moves_to_undo, 'move')}", "undo", lost.moves_to_undo)
    return tag("p", "warning", words) + undo


def _whereabouts(save: SaveSummary) -> str:
    score = "" if save.score is None else f", score {save.score}"
    return f"{save.location}, move {save.moves}{score}"


def _box(title: str, body: str) -> str:
    return f'<div class="advice">{tag("div", "label", title)}{body}</div>'


def _command(command: str) -> str:
    label = escape(command or "(Enter)")
    return f'<button class="chip" data-command="{escape(command)}">{label}</button>'


def _button(label: str, do: str, value: object = "") -> str:
    data = f'data-do="{do}" data-value="{escape(str(value))}"'
    return f'<button class="chip" {data}>{escape(label)}</button>'
