"""The text of `findings`, `experiment` and `try_each`, and its parts for a prompt."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from lantern.common.text import clip, count, shorten
from lantern.study_protocol import (
    WORKED,
    Experiment,
    IdeaBatch,
    IdeaResult,
    Remark,
    RoomFindings,
    SearchNews,
    StudyFindings,
    TriedCommand,
)

# In characters.
_ROUTE, _OFF_ROUTE, _PORTABLE, _ROOMS, _OBSTACLES, _TEXTS = 1400, 500, 1000, 2600, 2200, 4000
_ALL_REPLIES, _SHORTEST_REPLY, _REFUSALS, _DONE_BEFORE, _FAILURES = 6000, 240, 1500, 400, 350
_KNOWN_REPLY, _ALL_KNOWN = 140, 900
_MOST_OPENED, _MOST_THINGS = 8, 6
_KNOWN = "Worked, as was known"
_IN_VAIN = {
    "not at hand": "Named something not at hand",
    "not understood": "Not understood",
    "word not known": "Had a word that the story lacks",
}


def within(lines: Iterable[str], limit: int) -> list[str]:
    """Those that fit, each whole."""
    kept = []
    for line in lines:
        if len(line) <= limit:
            kept.append(line)
            limit -= len(line) + 2
    return kept


def listed(label: str, items: Sequence[str], limit: int, between: str = "; ") -> str:
    """`label: a; b; and 3 more`, or nothing if there are no items."""
    kept = within(items, limit)
    more = [f"and {len(items) - len(kept)} more"] * (len(kept) < len(items))
    return f"{label}: {between.join([*kept, *more])}" if items else ""


def _text(*lines: str) -> str:
    return "\n".join(line for line in lines if line)


# findings


def findings(found: StudyFindings) -> str:
    if found.rooms and found.rooms[0].description:
        more = f"Left out: {count(found.left_out, 'text')}." * bool(found.left_out)
        return _text(room(found.rooms[0]), more)
    obstacles = within(map(remark, found.obstacles), _OBSTACLES)
    texts = within(map(remark, found.texts), _TEXTS)
    left_out = len(found.obstacles) + len(found.texts) - len(obstacles) - len(texts)
    return _text(
        f"The story opens:\n{found.opening}\n",
        achieved(found),
        rooms(found),
        *["Open obstacles, the most promising first:"] * bool(obstacles),
        *obstacles,
        *["Texts:"] * bool(texts),
        *texts,
        f"Left out: {left_out} more. Give a room to see all of it." * bool(left_out),
    )


def achieved(found: StudyFindings) -> str:
    """The best route, and what can be carried."""
    most = "" if found.max_score is None else f" of {found.max_score}"
    route = f" It does this. {clip('. '.join(found.route), _ROUTE)}." * bool(found.route)
    return _text(
        f"The best route so far scores {found.best_score}{most}.{route}",
        listed("Points found that are not on it", found.off_route, _OFF_ROUTE),
        listed("Things that can be fetched, the unused first", found.portable, _PORTABLE, ", "),
    )


def rooms(found: StudyFindings) -> str:
    """A line for each room with things of its own, as far as they fit, and then only names."""
    ranked = sorted(found.rooms, key=lambda room: -room.unexplained)
    lines = {
        room.name: f"- {room.name}: {', '.join(things[:_MOST_THINGS])}"
        for room in ranked
        if (things := [thing for thing in room.things if thing not in found.portable])
    }
    kept = within(lines.values(), _ROOMS)
    others = [room.name for room in ranked if lines.get(room.name) not in kept]
    return _text(
        "Rooms, with what is fixed there:" * bool(kept),
        *(lines[room.name] for room in found.rooms if lines.get(room.name) in kept),
        listed("Other rooms" if kept else "Rooms", others, _ROOMS // 2, ", "),
    )


def room(found: RoomFindings) -> str:
    ways = ", ".join(f"{command}: {to}" for command, to in found.ways.items())
    title, _, body = found.description.partition("\n")
    return _text(
        f"Room: {found.name}",
        " ".join(
            (body if title.startswith(found.name.partition(" (")[0]) else found.description).split()
        ),
        listed("Things", found.things, _PORTABLE, ", "),
        f"Ways out: {ways or 'none found'}",
        *(f"- {said.command}{' (works)' * said.worked} -> {said.reply}" for said in found.remarks),
    )


def remark(said: Remark) -> str:
    return f"- {said.room}: {said.command} -> {said.reply}"


# experiment


def experiment(done: Experiment) -> str:
    start, steps = done.start, _steps(done.trials)
    told = set[str]()
    texts = [_reply(trial, told) for trial in steps]
    limit = _share(sorted(map(len, texts)))
    has_moved = (done.end.location, done.inventory) != (start.location, done.start_inventory)
    return _text(
        f"Start: {start.location}, score {start.score}, after move {start.moves} ({done.origin}).",
        f"Carrying: {'; '.join(done.start_inventory) or 'nothing'}.",
        f"Done before: {clip('. '.join(done.done_before), _DONE_BEFORE)}." * bool(done.done_before),
        *(_trial(trial, clip(text, limit)) for trial, text in zip(steps, texts, strict=True)),
        done.problem,
        f"Not played ({len(done.unplayed)}): {'; '.join(done.unplayed)}" * bool(done.unplayed),
        f"Ended in {done.end.location}, carrying {'; '.join(done.inventory) or 'nothing'}."
        * has_moved,
        opened(done),
    )


def opened(news: SearchNews) -> str:
    kinds = {"rooms": news.opened_rooms, "things": news.opened_things, "points": news.opened_points}
    lines = []
    for kind, names in kinds.items():
        more = len(names) - _MOST_OPENED
        rest = f" and {count(more, 'other')}" if more > 0 else ""
        lines += [f"New {kind}: {'; '.join(names[:_MOST_OPENED])}{rest}"] if names else []
    best = f"The best route so far scores {news.best_score}."
    return _text(*lines, best if lines else f"No new room, thing or points so far. {best}")


def _steps(trials: Sequence[TriedCommand]) -> list[TriedCommand]:
    """The moves of a `go to` are told by the last, as if it were the command."""
    steps = []
    for command, moves in groupby(trials, key=lambda trial: trial.command):
        *earlier, last = moves
        is_walk = " to " in command.lower().replace("_", " ") and last.move.moved and earlier
        move = last.move.model_copy(update={"action": command})
        steps += [last.model_copy(update={"move": move})] if is_walk else [*earlier, last]
    return steps


def _reply(trial: TriedCommand, told: set[str]) -> str:
    """Less a known room's description, and any later paragraph that has been told already."""
    move = trial.move
    first, *rest = [" ".join(line.split()) for line in move.text.strip().split("\n")]
    rest = [line for line in rest if line]
    is_walk = move.moved and trial.verdict == "changed something" and first == move.location
    if is_walk and rest and '"' not in rest[0]:
        told.add(rest[0])
    new = [line for line in rest if line not in told]
    told.update(rest)
    return " ".join([first, *new])


def _share(lengths: list[int]) -> int:
    """The limit for each reply, once the short ones have left their room to the long."""
    left = _ALL_REPLIES
    for number, length in enumerate(lengths):
        if length * (len(lengths) - number) > left:
            return max(_SHORTEST_REPLY, left // (len(lengths) - number))
        left -= length
    return _ALL_REPLIES


def _trial(trial: TriedCommand, text: str) -> str:
    move = trial.move
    reworded = f' (as "{move.action}")' if move.action != trial.command else ""
    points = f" {move.score_change:+}" if move.score_change else ""
    asked = trial.command or "(a key)"
    return f"> {asked}{reworded} [{trial.verdict}{points}] {text} {trial.advice}".rstrip()


# try_each


def telling(batch: IdeaBatch) -> tuple[list[IdeaResult], list[IdeaResult], str]:
    """The ideas that worked, those that drew a telling reply, and a line for each other kind."""
    fresh = [result for result in batch.results if result.is_news]
    worked = [result for result in fresh if result.verdict in WORKED]
    kinds: dict[str, list[str]] = {}
    for r in (result for result in batch.results if not result.is_news):
        kind = _KNOWN if r.verdict in WORKED else _IN_VAIN.get(r.verdict, "Did nothing")
        reply = f" -> {r.room}: {shorten(r.reply, _KNOWN_REPLY)}" * (kind == _KNOWN)
        kinds.setdefault(kind, []).append(
            r.idea + f" (at: {r.failed_step})" * bool(r.failed_step) + reply
        )
    others = _text(
        *(
            listed(kind, named, _ALL_KNOWN if kind == _KNOWN else _FAILURES, " | ")
            for kind, named in kinds.items()
        )
    )
    return worked, [result for result in fresh if result not in worked], others


def ideas(batch: IdeaBatch) -> str:
    worked, replies, others = telling(batch)
    tried = count(len(batch.results), "idea")
    lacking = dict.fromkeys(r.reply for r in batch.results if r.verdict == "word not known")
    return _text(
        f"Tried {tried}, and {len(worked) or 'none'} did something new."
        if worked or not (batch.opened_rooms or batch.opened_things or batch.opened_points)
        else f"Tried {tried}, and the search went on to something new.",
        *within(map(idea, worked), _ALL_REPLIES),
        "Earlier ideas that have worked since:" * bool(batch.earlier),
        *within(map(idea, batch.earlier), _REFUSALS),
        opened(batch),
        "Telling replies:" * bool(replies),
        *within(map(idea, replies), _REFUSALS + max((len(r.reply) for r in replies), default=0)),
        others,
        "All are kept, and tried again as the world changes." * bool(others),
        shorten(" ".join(lacking), 400),
        batch.problem,
    )


def idea(result: IdeaResult) -> str:
    reworded = f' (as "{result.typed}")' * (result.typed != result.idea)
    points = f" {result.points:+}" * bool(result.points)
    failed = f', but failed at "{result.failed_step}"' * bool(result.failed_step)
    verdict = f"{result.verdict}{points}{failed}"
    return f"> {result.idea}{reworded} [{verdict}] {result.room}: {result.reply}"
