"""The text of what `findings`, `try_each` and `experiment` answer. It is mostly the story's own."""

from lantern.common.text import count, shorten
from lantern.study_protocol import (
    Experiment,
    IdeaBatch,
    IdeaResult,
    RoomFindings,
    SearchNews,
    StudyFindings,
    TriedCommand,
)

_LONGEST_EXPERIMENT = 5000
_SHORT = {
    "north": "n", "south": "s", "east": "e", "west": "w", "northeast": "ne", "northwest": "nw",
    "southeast": "se", "southwest": "sw",
}  # fmt: skip


def findings(found: StudyFindings) -> str:
    most = f" of {found.max_score}" if found.max_score else ""
    lines = [
        f"A route may take {count(found.moves, 'move')}. The best route scores "
        f"{found.best_score}{most} in {count(found.route_moves, 'move')}"
        + (f", and ends in {found.route_end}." if found.route_end else "."),
        _listed("Less its walking, it is", found.route, "; "),
        _listed("Points found but not on it", found.off_route, "; "),
        _listed("Things that can be carried", found.portable),
        "Map:",
        *(f"{room.name}: {_ways(room)}" for room in found.rooms),
    ]
    rooms = [room_in_full(room) for room in found.rooms if room.description]
    share = f"{len(rooms)} of these rooms" if len(rooms) < len(found.rooms) else "each room"
    return "\n\n".join([_joined(lines), f"What the story has said in {share}:", *rooms])


def room_in_full(room: RoomFindings) -> str:
    lines = [f"## {room.name}", room.description, _listed("Things", room.things)]
    lines += (f"> {remark.command}: {remark.reply}" for remark in room.remarks)
    lines += (f"While waiting, on move {move}: {text}" for move, text in room.scene)
    if room.left_out:
        lines.append(f"({room.left_out} more replies: ask findings for this room.)")
    return _joined(lines)


def ideas(batch: IdeaBatch) -> str:
    """Ideas that had the same reply share a line."""
    groups: dict[tuple[str, ...], list[IdeaResult]] = {}
    for it in batch.results:
        groups.setdefault((it.verdict, it.reply, it.failed_step, it.advice), []).append(it)
    lines = [
        f"> {' | '.join(_as_typed(it.idea, it.typed) for it in group)}{_outcome(group[-1])}"
        for group in groups.values()
    ]
    lines += (f"An earlier idea has worked: {it.typed}{_outcome(it)}" for it in batch.earlier)
    return _joined([*lines, batch.problem, news(batch)])


def experiment(done: Experiment) -> str:
    start, end = done.start, done.end
    lines = [
        f"Start: {done.origin}. "
        f"In {start.location}, after move {start.moves}, score {start.score}.",
        f"The story last said: {start.text}" if start.text else "",
        _carrying(done.start_inventory),
        *_trials(done.trials),
        done.problem,
        _listed("Not played, but given to the search as ideas", done.unplayed, "; "),
        f'End, where start "last" goes on: {end.location}, after move {end.moves}, '
        f"score {end.score}.",
        _carrying(done.inventory),
        news(done),
    ]
    return _joined(lines)


def news(answer: SearchNews) -> str:
    lines = [
        _listed("The search went on from here, and found new rooms", answer.opened_rooms),
        _listed("It found new things to carry", answer.opened_things),
        _listed("It found new points", answer.opened_points, "; "),
        f"The best route scores {answer.best_score} in {count(answer.route_moves, 'move')}.",
    ]
    return _joined(lines)


def _trials(trials: tuple[TriedCommand, ...]) -> list[str]:
    """One line for each command.

    While the lines are too long together, a reply is shortened if it repeats an earlier one or
    describes a room that is already known.
    """
    lines = [*map(_trial, trials)]
    for number, trial in enumerate(trials[:-1]):
        is_repeat = any(it.move.text == trial.move.text for it in trials[:number])
        is_routine = is_repeat or (trial.move.moved and not trial.verdict)
        if is_routine and sum(map(len, lines)) > _LONGEST_EXPERIMENT:
            lines[number] = shorten(lines[number], len(trial.command) + 60)
    return lines


def _carrying(things: tuple[str, ...] | None) -> str:
    return "" if things is None else _listed("Carrying", things or ("nothing",))


def _trial(trial: TriedCommand) -> str:
    move, is_walk = trial.move, trial.command.lower().startswith("go to ")
    if not trial.moves:
        return f"> {trial.command}: still in {move.location}."
    command = trial.command if is_walk else _as_typed(trial.command, move.action)
    labels = [
        f"{move.score_change:+} points" if move.score_change else "",
        "" if trial.verdict == "points" else trial.verdict,
        count(trial.moves, "move") if is_walk or trial.moves > 1 else "",
        f"move {move.moves}" if move.score_change or move.moves % 10 == 0 else "",
    ]
    label = f" [{', '.join(filter(None, labels))}]" if any(labels) else ""
    return f"> {command or '(press RETURN)'}{label}: {move.text} {trial.advice}".rstrip()


def _outcome(result: IdeaResult) -> str:
    if not result.room:
        return ": not tried yet. The search keeps it."
    verdict = f"+{result.points} points" if result.verdict == "points" else result.verdict
    label = f" [{verdict}]" if verdict else ""
    if result.is_stock and not (verdict or result.failed_step):
        return f": {result.reply} {result.advice}".rstrip()
    failure = (
        f'"{result.failed_step}": {result.failed_reply} Last step: ' if result.failed_step else ""
    )
    return f"{label} ({result.room}): {failure}{result.reply}"


def _as_typed(asked: str, typed: str) -> str:
    return asked if asked.lower() == typed.lower() else f'{asked} (typed as "{typed}")'


def _ways(room: RoomFindings) -> str:
    ways = (f"{_SHORT.get(command, command)} {to}" for command, to in room.ways.items())
    return ", ".join(ways) or "no way out is known"


def _listed(title: str, items: tuple[str, ...], separator: str = ", ") -> str:
    return f"{title}: {separator.join(items)}." if items else ""


def _joined(lines: list[str]) -> str:
    return "\n".join(filter(None, lines))
