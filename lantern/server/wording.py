"""Each tool's result as short text for a model to read."""

from collections.abc import Sequence

from lantern.common.text import count, numbered
from lantern.protocol import (
    GameMap,
    Inventory,
    KeptNotes,
    Memory,
    Move,
    Route,
    Status,
    ValidActions,
    Walk,
)
from lantern.server.records import Conditions, GameList, Hint, Resumed, SaveSummary
from lantern.settings import Settings

MAX_MAP_ROOMS = 80

INSTRUCTIONS = """\
One text adventure is open. Call status to see where you are, then play_action with short \
commands such as "north", "take lamp" or "open door". Only play_action and go_to cost moves."""

FELLOW_PLAYER = """\
Let us play a text adventure together, through Lantern's tools. You are my fellow player, not my \
guide: I choose the moves.

- Begin with list_games and status. If a game of mine is saved, ask whether to go on with it.
- Turn what I say into one short command, send it with play_action, and show me the game's reply \
word for word.
- Do not spoil. Use nothing that you remember of this story, and do not call peek_action or \
valid_actions unless I ask you to.
- When I want to return to a room, use go_to. When I ask what happened earlier, search with memory.
- Think aloud with me about what we have both seen, and keep what we learn with add_knowledge.
- When I ask for help, call hint at level 1. Go up one level only when I ask again, and pass on \
any warning.
- Offer save_game before a risk and undo after a death. Never call new_game, restore_game or undo \
without asking me."""


def move(played: Move) -> str:
    lines = [played.text or "(No reply.)", ""]
    if played.awaiting_key:
        lines.append("(The game is waiting for a key. Send an empty command to go on.)")
    if played.taken_back:
        lines.append("(That ended the practice game, so it has been taken back.)")
    if played.score_change:
        lines.append(f"({played.score_change:+} points)")
    lines.append(f"[Score: {_known(played.score)} | Moves: {played.moves}]")
    return "\n".join([*lines, "GAME OVER"] if played.game_over else lines)


def walk(walked: Walk) -> str:
    lines = [f"The walk stopped early. {walked.stopped}"] if walked.stopped else []
    lines += [f"> {step.action}\n{step.text}" for step in walked.moves[:-1]]
    lines += [f"> {step.action}\n{move(step)}" for step in walked.moves[-1:]]
    return "\n\n".join(lines)


def status(now: Status) -> str:
    """The status for a person's assistant. It holds only what the story has told the player."""
    most = f" of {now.max_score}" if now.max_score else ""
    lines = [
        now.description or now.last_observation,
        "",
        f"Story: {now.game}. Score: {_known(now.score)}{most}. Moves: {now.moves}.",
        f"Carrying: {', '.join(now.inventory) or 'nothing'}.",
    ]
    lines += [f"Mentioned, not tried: {', '.join(now.untried_exits)}."] if now.untried_exits else []
    return "\n".join([*lines, "GAME OVER"] if now.game_over else lines)


def practice(now: Status) -> str:
    which = "a practice copy, where moves are free" if now.practice else "the real game"
    return f"You are in {which}: {now.location}, score {_known(now.score)}, move {now.moves}."


def peek(would: Move) -> str:
    facts = [f"points {would.score_change:+}"]
    if would.moved:
        facts.append(f"leads to {would.location}" + (" (new)" if would.new_room else ""))
    if would.died:
        facts.append("fatal")
    if would.game_over:
        facts.append("ends the game")
    return f"{would.text}\n\n[Not played. If it were: {', '.join(facts)}]"


def valid_actions(valid: ValidActions) -> str:
    lines = []
    for effect in valid.effects:
        marks = [
            f"{effect.score_change:+} points" if effect.score_change else "",
            "new room" if effect.new_room else "",
            "fatal" if effect.died else "",
        ]
        mark = ", ".join(filter(None, marks))
        lines.append(f"- {effect.action or '(empty command)'}" + (f" ({mark})" if mark else ""))
    head = (
        "Commands that change something here:"
        if lines
        else "No command tried changes anything here."
    )
    tail = ["This list is partial: other commands may work too."] if valid.partial else []
    return "\n".join([head, *lines, *tail])


def game_map(known: GameMap) -> str:
    names = numbered(room.name for room in known.rooms)
    label = {room.id: name for room, name in zip(known.rooms, names, strict=True)}
    shown = sorted(known.rooms, key=lambda room: room.id == known.here)[-MAX_MAP_ROOMS:]
    cut = f" (the latest {len(shown)} follow)" if len(shown) < len(label) else ""
    lines = [f"Rooms seen: {len(known.rooms)}{cut}"]
    for room in shown:
        ways = [
            f"{way.command} -> {label[way.to]}{' (one way)' if way.one_way else ''}"
            for way in room.exits
        ]
        ways += [f"untried: {', '.join(room.untried)}"] if room.untried else []
        lines.append(f"* {label[room.id]}: {'; '.join(ways) or 'no exits known'}")
    lines.append(f"You are in: {'the dark' if known.here is None else label[known.here]}")
    return "\n".join(lines)


def inventory(carried: Inventory) -> str:
    return carried.text or "The game will not say what is carried just now."


def memory(state: Memory) -> str:
    lines = [
        f"Location: {state.location}",
        f"Score: {_known(state.score)}",
        f"Moves: {state.moves}",
    ]
    if state.matches is not None:
        lines.append(f"Moves that match: {state.matches}.")
        if state.matches > len(state.recent):
            lines.append(f"The latest {len(state.recent)} follow. For more, raise moves.")
    elif state.recent:
        lines.append("Recent moves:")
    for m in state.recent:
        when = "" if state.matches is None else f" (move {m.moves}, {m.location})"
        lines.append(f"> {m.action}{when} -> {' '.join(m.text.split())}")
    if state.notes:
        lines += ["Notes:", *(f"- {note}" for note in state.notes)]
    return "\n".join(lines)


def knowledge(kept: KeptNotes) -> str:
    if kept.dropped:
        done = f"{'Replaced' if kept.added else 'Deleted'} {kept.dropped!r}"
    else:
        done = "Noted" if kept.added else "Already noted"
    return f"{done}. Notes kept: {len(kept.notes)}."


def route(found: Route) -> str:
    gain = found.score - found.start_score
    lines = ["That first command is fatal."] if found.fatal else []
    if found.steps:
        lines.append(
            f"Verified route: {gain:+} points and {found.new_rooms} new rooms "
            f"in {len(found.steps)} moves."
        )
    elif found.crashed:
        lines.append("The story crashed the emulator in every batch, so no route was found.")
    elif not found.fatal:
        lines.append("No route to more points or new rooms was found.")
    score = found.start_score
    for number, step in enumerate(found.steps, 1):
        mark = f" ({step.score - score:+})" if step.score != score else ""
        lines.append(f"{number}. {step.action or '(empty command)'}{mark}")
        score = step.score
    if found.left_out:
        lines += ["Found, but left out:", *(f"- {reward}" for reward in found.left_out)]
    if found.stuck_at:
        lines += ["Not solved; send ideas for:", *(f"- {obstacle}" for obstacle in found.stuck_at)]
    if found.timed_out:
        lines.append("This search ran into its time limit and ended early.")
    return "\n".join(lines)


def transcript(opening: str, moves: Sequence[Move]) -> str:
    return "\n\n".join([opening, *(f"> {m.action}\n{m.text}" for m in moves)]) + "\n"


def games(listed: GameList) -> str:
    lines = []
    for heading, group in (
        ("Here", [game for game in listed.games if game.here]),
        ("Fetched when opened", [game for game in listed.games if game.can_fetch]),
    ):
        names = (g.name if g.title == g.name else f"{g.name} ({g.title})" for g in group)
        lines += [f"{heading}: {', '.join(names)}."] if group else []
    saves = [f"- {save(one)}" for game in listed.games for one in game.saves]
    return "\n".join([*lines, "Saves:" if saves else "No saves.", *saves])


def saved(new: SaveSummary) -> str:
    return f"Saved {save(new)}." + (f" It replaces {save(new.replaced)}." if new.replaced else "")


def on_restoring(
    stated: int | None, conditions: Conditions | None, reached: Move, settings: Settings
) -> list[str]:
    """Warnings about a save whose score is wrong, or was reached with more help than is on now."""
    lines = []
    if stated != reached.score:
        lines.append(f"The save states a score of {stated}, but its moves earn {reached.score}.")
    if conditions is None:
        lines.append("This save does not say who played it, so it counts as look-ahead search.")
    elif conditions.lookahead not in ("none", settings.lookahead):
        players = " and ".join(conditions.players)
        lines.append(f"These moves were played by {players}, at look-ahead {conditions.lookahead}.")
    return lines


def offer(saves: Sequence[SaveSummary]) -> str:
    return (
        "This is a fresh game, and an earlier one was kept. Ask the player whether to go on with "
        f"it, and if so call restore_game with its name: {'; or '.join(map(save, saves))}."
    )


def resumed(now: Resumed) -> str:
    undone = ", ".join(map(repr, now.undone[:5])) + (", ..." if now.undone[5:] else "")
    done = f"Took back {undone}" if now.undone else f"Restored {now.game}"
    last = f"The last move was:\n> {now.latest.action}" if now.moves else "The story opens:"
    return f"{done}. You are in: {now.location}. {last}\n{move(now.latest)}"


def hint(given: Hint) -> str:
    if given.game_over:
        lines = ["No hint: the game is over. undo takes back the last move."]
    elif not given.found and given.searching:
        lines = ["No hint yet: still searching, so ask again."]
    elif not given.found:
        lines = ["No hint: no verified route to more points or a new room is known from here."]
    else:
        prize = count(given.points, "point") if given.points else "a new room (no points found yet)"
        lines = [f"There is a way to {prize}. Where to look: {given.where}."]
        lines += [f"Think about {given.what}."] if given.what else []
        if given.command is not None:
            lines.append(f"Next command: {given.command or '(empty command)'}")
    if lost := given.setback:
        lines.append(
            f"Warning: before move {lost.move} ({lost.action!r}) a score of {lost.score_before} "
            f"was in reach, and the best found now is {lost.score_now}. "
            f"undo with moves={lost.moves_to_undo} goes back there."
            + (" The search goes on, and may yet find more." if given.searching else "")
        )
    return "\n".join(lines)


def save(one: SaveSummary) -> str:
    return (
        f"{one.name!r} ({one.game}, {one.location}, move {one.moves}, "
        f"score {_known(one.score)}, {'ended, ' if one.game_over else ''}"
        f"{one.saved_at:%Y-%m-%d %H:%M} UTC)"
    )


def _known(score: int | None) -> str:
    return "unknown" if score is None else str(score)
