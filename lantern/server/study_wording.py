"""The text of `findings` and `experiment`."""

from lantern.common.text import clip, count
from lantern.study_protocol import Experiment, RoomFindings, StudyFindings, Trial

_HEADINGS = {
    "refusal": "Obstacles, the most promising first:",
    "text": "Texts:",
    "person": "People:",
    "unused thing": "Things that can be carried and have no use yet:",
}
_ALL_REPLIES, _SHORTEST_REPLY, _MOST_OPENED = 4000, 240, 8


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
    most = "" if found.max_score is None else f" of the {found.max_score} that the game has"
    return "\n".join([*lines, f"The best route so far scores {found.best_score}{most}.", *left_out])


def experiment(done: Experiment) -> str:
    start, texts = done.start, [_reply(trial) for trial in done.trials]
    limit = _share(sorted(map(len, texts)))
    lines = [f"From {start.location}, score {start.score}, after move {start.moves}:"]
    lines += (_trial(t, clip(text, limit)) for t, text in zip(done.trials, texts, strict=True))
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


def _reply(trial: Trial) -> str:
    """A walk to a known room is told by its end, where the things and any event are."""
    move, text = trial.move, " ".join(trial.move.text.split())
    is_walk = move.moved and trial.verdict == "changed something"
    if is_walk and text.startswith(move.location) and len(text) > _SHORTEST_REPLY:
        return f"{move.location} ... {text[-_SHORTEST_REPLY // 2 :]}"
    return text


def _share(lengths: list[int]) -> int:
    """The limit for each reply, once the short ones have left their room to the long."""
    left = _ALL_REPLIES
    for number, length in enumerate(lengths):
        if length * (len(lengths) - number) > left:
            return max(_SHORTEST_REPLY, left // (len(lengths) - number))
        left -= length
    return _ALL_REPLIES


def _trial(trial: Trial, text: str) -> str:
    move = trial.move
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
