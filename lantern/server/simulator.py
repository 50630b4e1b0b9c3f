"""Everything that simulates. Each call is checked against the look-ahead level, and counted."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from lantern.common.game_commands import is_chained, is_fair, split_idea
from lantern.common.game_map import RoomMap
from lantern.common.replies import is_refusal
from lantern.common.text import clip
from lantern.engine.forks import ForkBugError
from lantern.engine.jobs import Report
from lantern.engine.process import Engine
from lantern.engine.turn import GameTurn
from lantern.errors import LanternError
from lantern.protocol import Route, ValidActions
from lantern.search import jobs
from lantern.settings import Settings
from lantern.study_protocol import (
    MAX_EXPERIMENT_COMMANDS,
    MAX_IDEA_COMMANDS,
    MAX_IDEAS,
    Experiment,
    IdeaBatch,
    Start,
    StudyFindings,
)

T = TypeVar("T")

MAX_SUGGESTIONS = 8
MAX_CARRIED = 8
CALL_EFFORT = 0.5
"""The most that `rehearse` spends with no budget, since a chat client waits only a minute."""
_OPENING_CHARACTERS = 5000
_UNFAIR = (
    "{!r} was left out: give single commands that act in the story, with no restarts, saves, "
    "hints or debugging. "
)
_INTERRUPTED = "The search was interrupted. The game is unchanged."


class Simulator:
    """Peeks, valid actions, the search and experiments for one game."""

    def __init__(self, engine: Engine, atlas: RoomMap, settings: Settings) -> None:
        self._engine, self.atlas = engine, atlas
        self._effort = settings.search_effort
        self.level = settings.lookahead
        self.read_code = settings.read_code and self.level == "search"
        self.simulated = 0
        self.line: tuple[str, ...] | None = None
        """From the real position to where the last experiment ended."""
        self._valid: dict[bool, tuple[GameTurn, ValidActions]] = {}

    def peek(self, action: str) -> GameTurn:
        self._require("peek_action", "peek", "search")
        if is_chained(action):
            raise LanternError("peek_action looks one command ahead. Send a single command.")
        turn = self._engine.peek(action)
        self.simulated += 1
        return turn

    def valid_actions(self, resume: bool = False) -> ValidActions:
        self._require("valid_actions", "peek", "search")
        if not resume:
            return self._valid_actions(harmless_only=False)
        self._require("valid_actions with resume", "search")
        return self._run(partial(jobs.valid_actions, False, True, self._request()))

    def suggestions(self) -> tuple[str, ...]:
        if self.level == "none":
            return ()
        try:
            effects = self._valid_actions(harmless_only=True).effects
        except ForkBugError:  # a story too odd for the search can still be played
            return ()
        harmless = (
            it.action
            for it in effects
            if it.score_change >= 0
            and (it.score_change or it.gained or not is_refusal(it.text))
            and not (it.moved or it.died or it.game_over or it.lost or it.destroyed)
            and not it.repeated_points
        )
        return tuple(harmless)[:MAX_SUGGESTIONS]

    def rehearse(
        self,
        moves_left: int,
        ideas: Sequence[str],
        first: str | None,
        budget: float | None,
        seed: int,
        report: Report | None = None,
        collects_rooms: bool = True,
    ) -> Route:
        """Without `collects_rooms`, the route is only the shortest known way to its points."""
        self._require_search("rehearse")
        effort = min(CALL_EFFORT, self._effort) if budget is None else budget * self._effort
        request = replace(
            self._request(), moves=moves_left, effort=effort, seed=seed, is_hurried=budget is None
        )
        if len(ideas) > MAX_IDEAS:
            raise LanternError(f"Too many ideas. Send at most {MAX_IDEAS}.")
        steps = [*filter(None, map(self._steps_of, ideas))]
        first = None if first is None else self._playable(first)
        before = self.simulated
        route = self._run(partial(jobs.rehearse, steps, first, collects_rooms, request), report)
        return route.model_copy(update={"simulated_commands": self.simulated - before})

    def findings(self, room: str | None = None, report: Report | None = None) -> StudyFindings:
        self._require_search("findings")
        found = self._run(partial(jobs.findings, _name(room), self._request()), report)
        opening = clip(self._engine.opening.text, _OPENING_CHARACTERS)
        return found.model_copy(update={"opening": opening})

    def try_each(
        self, commands: Sequence[str], room: str | None = None, report: Report | None = None
    ) -> IdeaBatch:
        self._require_search("try_each")
        if not 0 < len(commands) <= MAX_IDEAS:
            raise LanternError(f"Send 1 to {MAX_IDEAS} commands.")
        ideas, problems = list[tuple[str, ...]](), []
        for idea in commands:
            try:
                ideas += filter(None, [self._steps_of(idea.lower())])
            except LanternError as error:
                problems.append(str(error))
        problem = f"Left out: {len(problems)}. {problems[0]}" if problems else ""
        if not ideas:
            raise LanternError(problem or "Send commands that are not blank.")
        before, job = self.simulated, partial(jobs.try_each, ideas, _name(room), self._request())
        batch = self._run(job, report)
        return batch.model_copy(
            update={"problem": problem, "simulated_commands": self.simulated - before}
        )

    def experiment(
        self,
        commands: Sequence[str],
        room: str | None = None,
        carrying: Sequence[str] = (),
        start: Start = "best",
        report: Report | None = None,
    ) -> Experiment:
        self._require_search("experiment")
        lines = [line for command in commands for line in split_idea(command) or [""]]
        if not 0 < len(lines) <= MAX_EXPERIMENT_COMMANDS or len(carrying) > MAX_CARRIED:
            raise LanternError(
                f"Send 1 to {MAX_EXPERIMENT_COMMANDS} commands, and at most {MAX_CARRIED} things "
                'to carry. Another experiment with start "last" goes on from where they end.'
            )
        typed = tuple(map(self._engine.checked, lines))
        fair = tuple(line for line in typed if is_fair(line, awaiting_key=True, in_menu=True))
        skipped = "".join(_UNFAIR.format(line) for line in typed if line not in fair).strip()
        if not fair:
            raise LanternError(skipped)
        plan = jobs.Plan(fair, start, _name(room), tuple(filter(None, map(_name, carrying))))
        before = self.simulated
        done = self._run(partial(jobs.experiment, plan, self._request()), report)
        self.line, problem = done.line, f"{skipped} {done.problem}".strip()
        return done.model_copy(
            update={"problem": problem, "simulated_commands": self.simulated - before}
        )

    def take_line(self, commands: tuple[str, ...]) -> None:
        """Give the search a line that was played from the real position in the practice copy."""
        with suppress(LanternError):
            self._require_search("experiment")
            plan = jobs.Plan(commands, stops_early=False)
            self._run(partial(jobs.experiment, plan, self._request()))

    def _valid_actions(self, harmless_only: bool) -> ValidActions:
        turn = self._engine.turn
        if turn.game_over:
            return ValidActions(actions=(), effects=(), partial=False)
        if harmless_only not in self._valid or self._valid[harmless_only][0] is not turn:
            job = partial(jobs.valid_actions, harmless_only, False, self._request())
            self._valid[harmless_only] = turn, self._run(job)
        return self._valid[harmless_only][1]

    def _request(self) -> jobs.Request:
        visited = frozenset(self.atlas.places)
        return jobs.Request(full_effort=self._effort, visited=visited, read_code=self.read_code)

    def _run(self, job: Callable[..., T], report: Report | None = None) -> T:
        try:
            return self._engine.run(job, _INTERRUPTED, report)
        finally:
            with suppress(LanternError):  # the work of a search that was stopped counts too
                self.simulated += self._engine.run(jobs.take_count)

    def _require(self, tool: str, *levels: str) -> None:
        if self.level not in levels:
            raise LanternError(
                f"{tool} is not allowed at look-ahead {self.level}. "
                f"Use play_action, or start the server with LOOKAHEAD={levels[0]}."
            )

    def _require_search(self, tool: str) -> None:
        self._require(tool, "search")
        self._engine.checked("")  # which refuses a game that has ended

    def _steps_of(self, idea: str) -> tuple[str, ...]:
        steps = split_idea(idea)
        if len(steps) > MAX_IDEA_COMMANDS:
            raise LanternError(
                f"The idea that begins {steps[0][:40]!r} has {len(steps)} steps, and the most "
                f"is {MAX_IDEA_COMMANDS}. Leave out the walking, or send it to experiment."
            )
        return tuple(map(self._playable, steps))

    def _playable(self, command: str) -> str:
        line = self._engine.checked(command)
        if not is_fair(line, self._engine.turn.awaiting_key):
            raise LanternError(
                f"{line!r} cannot be part of a route. Give single commands that act in the story, "
                "with ';' between the commands of one idea."
            )
        return line


def _name(text: str | None) -> str | None:
    return " ".join((text or "")[:200].split()) or None
