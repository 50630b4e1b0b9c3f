"""Each tool's result as short text for a model to read."""

from lantern.protocol import GameMap, Inventory, Knowledge, Memory, Move, Route, ValidActions

MAX_MAP_ROOMS = 80
_RECENT_CHARACTERS = 100

INSTRUCTIONS = """\
One text adventure is open. Call status to see where you are, then play_action with short \
commands such as "north", "take lamp" or "open door". Only play_action costs a move."""


def move(played: Move) -> str:
    lines = [played.text or "(No reply.)", ""]
    if played.awaiting_key:
        lines.append("(The game is waiting for a key. Send an empty command to go on.)")
    if played.score_change:
        lines.append(f"({played.score_change:+} points)")
    lines.append(f"[Score: {_known(played.score)} | Moves: {played.moves}]")
    return "\n".join([*lines, "GAME OVER"] if played.game_over else lines)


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
            f"{effect.score_change:+} points" * bool(effect.score_change),
            "new room" * effect.new_room,
            "fatal" * effect.died,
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
    names = [room.name for room in known.rooms]
    label = {r.id: r.name if names.count(r.name) == 1 else f"{r.name} #{r.id}" for r in known.rooms}
    shown = sorted(known.rooms, key=lambda room: room.id == known.here)[-MAX_MAP_ROOMS:]
    lines = [
        f"Rooms seen: {len(known.rooms)}"
        + f" (the latest {len(shown)} follow)" * (len(shown) < len(names))
    ]
    for room in shown:
        ways = [f"{e.command} -> {label[e.to]}" + " (one way)" * e.one_way for e in room.exits]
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
    if state.recent:
        lines.append("Recent moves:")
        lines += [
            f"> {m.action} -> {' '.join(m.text.split())[:_RECENT_CHARACTERS]}" for m in state.recent
        ]
    if state.notes:
        lines += ["Notes:", *(f"- {note}" for note in state.notes)]
    return "\n".join(lines)


def knowledge(kept: Knowledge) -> str:
    return f"{'Noted' if kept.added else 'Already noted'}. Notes kept: {len(kept.notes)}."


def route(found: Route) -> str:
    gain = found.score - found.start_score
    lines = ["That first command is fatal."] if found.fatal else []
    if found.steps:
        lines.append(
            f"Verified route: {gain:+} points and {found.new_rooms} new rooms "
            f"in {len(found.steps)} moves."
        )
    elif not found.fatal:
        lines.append("No route to more points or new rooms was found.")
    score = found.start_score
    for number, step in enumerate(found.steps, 1):
        mark = f" ({step.score - score:+})" if step.score != score else ""
        lines.append(f"{number}. {step.action or '(empty command)'}{mark}")
        score = step.score
    if found.stuck_at:
        lines += ["Not solved; send ideas for:", *(f"- {obstacle}" for obstacle in found.stuck_at)]
    if found.timed_out:
        lines.append("The safety time limit cut this rehearsal short.")
    return "\n".join(lines)


def _known(score: int | None) -> str:
    return "unknown" if score is None else str(score)
