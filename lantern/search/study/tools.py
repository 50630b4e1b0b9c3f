"""`findings`, `try_each` and `experiment`."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple, TypeVar

from lantern.common.game_commands import DIRECTION_WORDS, is_fair, normalise
from lantern.common.names import spelling
from lantern.common.replies import is_refusal
from lantern.common.text import clip
from lantern.engine import replies
from lantern.engine.game import Game
from lantern.engine.jobs import Report
from lantern.engine.turn import GameTurn, Scene
from lantern.errors import LanternError
from lantern.protocol import Move
from lantern.search.batch import Batch
from lantern.search.findings import Reporter, words
from lantern.search.jobs import Plan, Request
from lantern.search.knowledge import Discovery, Idea
from lantern.search.search import Search, search_for
from lantern.search.simulation.positions import Line, Step
from lantern.search.sources.rewording import Rewording
from lantern.search.study.experiments import GO_TO, Entry, Script, Scriptwriter
from lantern.search.verification import play_in_copy
from lantern.study_protocol import (
    VERDICTS,
    Experiment,
    IdeaBatch,
    SearchNews,
    StudyFindings,
    TriedCommand,
    Verdict,
)

News = TypeVar("News", bound=SearchNews)

_FIRST_EFFORT = 0.1
"""What a tool spends first if it needs a map and nothing has been searched yet."""
_LONGEST_REPLY, _LONGEST_OPENING = 3000, 500
_FATAL = "That move ended the game, so the end given below is the position just before it."
_NO_IDEAS = {"", "wait", "look", "inventory", *DIRECTION_WORDS}


class _Before(NamedTuple):
    """What was known when a call began."""

    discoveries: set[Discovery]
    score: int


class Study:
    """Remembers what the caller has been shown, so that the next call starts where it expects."""

    def __init__(self, search: Search) -> None:
        self._search, self._game, self._history = search, search.game, search.history
        self._shown: Line | None = None
        self._last: list[str] | None = None
        self._showings: Counter[int] = Counter()
        self._aliases: dict[str, int] = {}
        self._reported: set[Idea] = set()
        """The ideas that the caller knows to have worked."""

    def findings(self, room: str | None, request: Request, report: Report) -> StudyFindings:
        self._begin(request, report, needs_a_map=True)
        self._shown = self._search.best_line()
        return Reporter(self._search).findings(
            self._shown, self._room(room) or None, self._showings
        )

    def try_each(
        self, ideas: Sequence[Idea], room: str | None, request: Request, report: Report
    ) -> IdeaBatch:
        search, before = self._search, self._begin(request, report, needs_a_map=True)
        search.add_ideas(ideas, self._room(room))
        search.try_ideas(ideas)
        reporter, workshop = Reporter(search), search.workshop
        advice = Rewording(workshop.sandbox, workshop.finder, workshop.catalog).advice
        results = [it for idea in ideas for it in reporter.results(idea, advice("; ".join(idea)))]
        results.sort(key=lambda it: (VERDICTS.index(it.verdict), it.is_stock))
        worked = {
            idea: result
            for idea in search.known.tries
            if (result := reporter.results(idea, "")[0]).verdict not in ("", "died")
        }
        told = self._reported.union(ideas, ((command,) for idea in ideas for command in idea))
        earlier = tuple(result for idea, result in worked.items() if idea not in told)
        self._reported.update(worked)
        return self._with_news(IdeaBatch(results=tuple(results), earlier=earlier), before)

    def experiment(self, plan: Plan, request: Request, report: Report) -> Experiment:
        walks = any(command.lower().startswith(GO_TO) for command in plan.commands)
        before = self._begin(request, report, bool(plan.room or plan.carrying or walks))
        reporter, room = Reporter(self._search), self._room(plan.room)
        things = {name: reporter.find_thing(name) for name in plan.carrying}
        base, origin = self._start(plan)

        def write(batch: Batch) -> Script:
            return Scriptwriter(batch, reporter, self._aliases).write(plan, base, room, things)

        as_given = Script(base, [Entry(command, [command]) for command in plan.commands])
        script = next(iter(self._search.run_together([write])), as_given)
        if script.goes_back_to is not None:
            origin = (
                f"this room cannot be reached from {origin}, so that line was left after "
                f"move {script.goes_back_to}"
            )
        elif script.way_there != base:
            origin += ", and then " + (
                "fetching those things" if things else "the way to this room"
            )
        done, played = self._perform(script, before)
        done = done.model_copy(
            update={"origin": origin, "unplayed": plan.commands[len(done.trials) :]}
        )
        self._last = [*done.line]
        self._hand_over(done, played)
        return self._with_news(done, before)

    def last_commands(self) -> list[str]:
        return self._last or [] if self._history == tuple(self._game.history) else []

    def _begin(self, request: Request, report: Report, needs_a_map: bool) -> _Before:
        search = self._search
        search.catch_up(request)
        if self._history != search.history:
            self._history, self._shown, self._last = search.history, None, None
            self._reported.clear()
        if self._shown is None:
            self._shown = search.best_line()
        if needs_a_map and not search.has_searched:
            search.search(min(_FIRST_EFFORT, request.full_effort), report)
        visited = (("room", room) for room in request.visited)
        return _Before({*search.known.discoveries, *visited}, search.score_of(search.best_line()))

    def _room(self, name: str | None) -> int:
        return Reporter(self._search).find_room(name, self._aliases) if name else 0

    def _start(self, plan: Plan) -> tuple[list[str], str]:
        """The commands that lead to where an experiment starts, and that position in words."""
        if plan.start == "last" and self._last is not None:
            return self._last, "where the last experiment ended"
        if plan.start == "last":
            return [], "the real position, because no experiment has been made from it"
        if plan.start == "now" or not self._shown:
            return [], "the real position"
        commands = [step.command for step in self._shown]
        if self._search.ends_the_game(self._shown):
            return commands[:-1], "one move before the end of the best route, which ends the game"
        return commands, "the end of the best route"

    def _perform(self, script: Script, before: _Before) -> tuple[Experiment, Line]:
        """Play a script as the real game would, as far as a death. Returns its line too."""
        commands = [*script.way_there, *(line for entry in script.entries for line in entry.typed)]
        turns = [self._game.turn, *play_in_copy(self._game, commands, lambda: None)[0]]
        self._search.simulated += len(turns) - 1
        start = at = survived = len(script.way_there)
        if len(turns) <= start:
            raise LanternError('That start cannot be played any more. Try again with start "now".')
        for turn in turns:
            if turn.room:
                self._aliases.setdefault(spelling(turn.room_name), turn.room)
        trials, names = [], Reporter(self._search).rooms
        for entry in script.entries:
            if (end := at + len(entry.typed)) >= len(turns) or survived < at:
                break
            shown = turns[at + 1 : end + 1][-1 if entry.is_walk else 0 :]
            text = clip(words("\n".join(turn.text for turn in shown)), _LONGEST_REPLY)
            move = self._move(turns[at], turns[end], end, names, "".join(entry.typed[-1:]), text)
            verdict = _verdict(turns[: at + 1], turns[end], before) if entry.typed else ""
            trials.append(
                TriedCommand(
                    command=entry.command,
                    move=move,
                    verdict=verdict,
                    moves=end - at,
                    advice=entry.advice,
                )
            )
            at, survived = end, survived if move.died or move.game_over else end
        problems = [f"It could not bring: {', '.join(script.missing)}."] if script.missing else []
        if survived < at:
            problems.append("The game was won." if turns[at].won else _FATAL)
        elif len(trials) == len(script.entries):
            problems.append(script.stop)
        else:
            command = script.entries[len(trials)].command
            problems.append(f'It stopped at "{command}", which cannot be played there.')
        first, last = self._scene(commands[:start]), self._scene(commands[:survived])
        opening = words(turns[start].text)[-_LONGEST_OPENING:] if start else ""
        done = Experiment(
            start=self._move(turns[start], turns[start], start, names, text=opening),
            start_inventory=_items(first),
            trials=tuple(trials),
            end=self._move(turns[survived], turns[survived], survived, names),
            description=last.look,
            inventory=_items(last),
            line=tuple(commands[:survived]),
            problem=" ".join(problems).strip(),
        )
        return done, tuple(
            Step(turn.room or 0, command, after.room or 0, (after.score or 0) - (turn.score or 0))
            for command, turn, after in zip(commands[:at], turns, turns[1:], strict=False)
        )

    def _scene(self, commands: list[str]) -> Scene:
        return play_in_copy(self._game, commands, self._game.scene)[1] or Scene("", "")

    def _move(
        self,
        before: GameTurn,
        turn: GameTurn,
        moves: int,
        names: dict[int, str],
        action: str = "",
        text: str = "",
    ) -> Move:
        change, moved = (turn.score or 0) - (before.score or 0), turn.room != before.room
        return Move(
            action=action,
            text=text,
            score=turn.score,
            score_change=change,
            repeated_points=turn.repeated_points if change else 0,
            moves=len(self._history) + moves,
            loc_id=turn.room,
            location=names.get(turn.room or 0, turn.room_name),
            moved=moved,
            failed=not (change or moved) and is_refusal(text),
            died=turn.died and turn is not before,
            won=turn.won,
            game_over=turn.game_over,
        )

    def _hand_over(self, done: Experiment, line: Line) -> None:
        """The search shortens the line, goes on from its end, and keeps its commands as ideas."""
        search = self._search
        played = [it.move.action for it in done.trials if not it.command.lower().startswith(GO_TO)]
        unplayed = [command for command in done.unplayed if not command.lower().startswith(GO_TO)]
        search.add_ideas(
            [(it,) for it in (*played, *unplayed) if normalise(it) not in _NO_IDEAS and is_fair(it)]
        )
        self._reported.update((command,) for command in played)
        search.offer(line)
        work = search.study_work()
        tasks: list[Callable[[Batch], object]] = [
            partial(Batch.shorten, commands=[step.command for step in line], work=2 * work),
            partial(Batch.search, work=work, uses_grammar=True, start=line),
            partial(Batch.search, work=work, uses_grammar=False, start=line),
        ]
        search.run_together(tasks if unplayed else tasks[:2])

    def _with_news(self, answer: News, before: _Before) -> News:
        search, reporter = self._search, Reporter(self._search)
        self._shown = search.best_line()
        found, score = search.known.discoveries, search.score_of(self._shown)
        new = [it for it in found if it not in before.discoveries]
        rooms = [reporter.room(it) for kind, it in new if kind == "room" and it > 0]
        things = [reporter.thing(it) for kind, it in new if kind == "thing"]
        points = [reporter.reward(found[it]) for it in new if it[0] == "reward"]
        news = {
            "opened_rooms": tuple(rooms),
            "opened_things": tuple(things),
            "opened_points": tuple(dict.fromkeys(points)),
            "is_news": bool(rooms or things or points) or score > before.score,
            "best_score": score,
            "route_moves": len(self._shown),
        }
        return answer.model_copy(update=news)


def _items(scene: Scene) -> tuple[str, ...] | None:
    return tuple(replies.items_in(scene.inventory)) if scene.inventory else None


def _verdict(earlier: list[GameTurn], turn: GameTurn, before: _Before) -> Verdict:
    if turn.died:
        return "died"
    if (turn.score or 0) - turn.repeated_points > (earlier[-1].score or 0):
        return "points"
    is_seen = ("room", turn.room) in before.discoveries or turn.room in (it.room for it in earlier)
    if turn.room and not is_seen:
        return "new room"
    things = turn.held.difference(*(it.held for it in earlier))
    return "new thing" if any(("thing", obj) not in before.discoveries for obj in things) else ""


@cache
def study_for(game: Game) -> Study:
    return Study(search_for(game))
