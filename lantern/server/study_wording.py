"""The text of `findings` and `experiment`."""

from lantern.common.text import count
from lantern.study_protocol import Experiment, RoomFindings, StudyFindings, Trial

_HEADINGS = {
    "refusal": "Obstacles, the most promising first:",
    "text": "Texts:",
    "person": "People:",
    "unused thing": "Things that can be carried and have no use yet:",
}
_ALL_REPLIES, _SHORTEST_REPLY, _MOST_OPENED = 3000, 240, 8


def findings(found: StudyFindings) -> str:
    left_out = [f"Left out: {found.left_out}"] if found.left_out else []
    if len(found.rooms) == 1 and found.rooms[0].description:
        return "\n".join([*_room(found.rooms[0]), *left_out])
    lines = ["Rooms, with their things and [ways out]:", *map(_room_line, found.rooms)]
    lines += [f"Carried from the start: {'; '.join(found.carried)}"] if found.carried else []
    lines += [f"Has scored: {'; '.join(found.scored)}"] if found.scored else []
    for kind, heading in _HEADINGS.items():
        obstacles = [obstacle for obstacle in found.obstacles if obstacle.kind == kind]
        if obstacles and kind in ("refusal", "text"):
            lines += [heading, *(f"- {o.room}: {o.text}" for o in obstacles)]
        elif kind == "person" and obstacles:
            lines.append(f"{heading} {', '.join(f'{o.text} ({o.room})' for o in obstacles)}")
        elif obstacles:
            lines.append(f"{heading} {', '.join(o.text for o in obstacles)}")
    return "\n".join([*lines, f"The best route so far scores {found.best_score}.", *left_out])


def experiment(done: Experiment) -> str:
    limit = max(_SHORTEST_REPLY, _ALL_REPLIES // max(1, len(done.trials)))
    lines = [
        f"From {done.start.location}, score {done.start.score}, after move {done.start.moves}:"
    ]
    lines += (_trial(trial, limit) for trial in done.trials)
    lines += [done.problem] if done.problem else []
    carrying = "; ".join(done.inventory) or "nothing"
    lines.append(f"Ended in {done.end.location}, carrying {carrying}.")
    for label, names in (
        ("New rooms", done.opened_rooms),
        ("New things", done.opened_things),
        ("New points", done.opened_points),
    ):
        more = len(names) - _MOST_OPENED
        rest = f" and {count(more, 'other')}" if more > 0 else ""
        lines += [f"{label}: {'; '.join(names[:_MOST_OPENED])}{rest}"] if names else []
    if not (done.opened_rooms or done.opened_things or done.opened_points):
        lines.append("It has opened no new room, thing or points so far.")
    return "\n".join([*lines, f"The best route so far scores {done.best_score}."])


def _trial(trial: Trial, limit: int) -> str:
    move, text = trial.move, " ".join(trial.move.text.split())
    if len(text) > limit:  # the end of a room's text is where its things are
        text = f"{text[: limit // 2]} ... {text[-limit // 2 :]}"
    reworded = f' (as "{move.action}")' if move.action != trial.command else ""
    points = f" {move.score_change:+}" if move.score_change else ""
    asked = trial.command or "(a key)"
    return f"> {asked}{reworded} [{trial.verdict}{points}] {text} {trial.advice}".rstrip()


def _room_line(room: RoomFindings) -> str:
    things = f": {', '.join(room.things)}" if room.things else ""
    return f"- {room.name}{things}" + (f" [{_ways(room)}]" if room.ways else "")


def _room(room: RoomFindings) -> list[str]:
    lines = [f"Room: {room.name}", room.description.removeprefix(f"{room.name}\n")]
    lines += [f"Things: {', '.join(room.things)}"] if room.things else []
    lines.append(f"Ways out: {_ways(room) or 'none found'}")
    lines += ["Tried here:"] if room.remarks else []
    return lines + [f"- {r.command}{' (works)' * r.worked} -> {r.reply}" for r in room.remarks]


def _ways(room: RoomFindings) -> str:
    return ", ".join(f"{command}: {to}" for command, to in room.ways.items())
