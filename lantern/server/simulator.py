"""Everything that simulates, behind the look-ahead level that allows it, and counted."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from lantern.common.game_commands import is_chained, is_fair, split_idea
from lantern.common.game_map import RoomMap
from lantern.common.replies import is_refusal
from lantern.common.text import clip
from lantern.engine.forks import ForkBugError
from lantern.engine.jobs import Report
from lantern.engine.process import Engine
from lantern.engine.turn import GameTurn
from lantern.errors import LanternError
from lantern.protocol import Effect, Route, RouteStep, ValidActions
from lantern.search import jobs
from lantern.search.results import ExperimentRequest, Finding, Findings, Request
from lantern.server.experiments import as_experiment
from lantern.settings import Settings
from lantern.study_protocol import (
    MAX_EXPERIMENT_COMMANDS,
    MAX_IDEA_COMMANDS,
    MAX_IDEAS,
    Experiment,
    IdeaBatch,
    StudyFindings,
)

MAX_ACTIONS = 100
MAX_SUGGESTIONS = 8
MAX_CARRIED = 8
USUAL_MOVES = 100
CALL_EFFORT = 0.5
"""The most that a rehearsal with no budget spends, since a chat client waits only a minute."""
_EFFECT_CHARACTERS, _OPENING_CHARACTERS = 400, 5000
_UNFAIR = (
    "{!r} was left out: give single commands that act in the story, with no restarts, saves, "
    "hints or debugging. "
)
_INTERRUPTED = "The search was interrupted. The game is unchanged."


class Simulator:
    """Peeks, valid actions, rehearsal and experiments for one game."""

    def __init__(self, engine: Engine, atlas: RoomMap, settings: Settings) -> None:
        self._engine, self.atlas = engine, atlas
        self._effort = settings.search_effort
        self.level = settings.lookahead
        self.read_code = settings.read_code and self.level == "search"
        self.simulated = 0
        self.line: tuple[str, ...] | None = None
        """From the real position to where the last experiment ended."""
        self._found: dict[bool, tuple[GameTurn, Findings]] = {}

    def peek(self, action: str) -> GameTurn:
        self._require("peek_action", "peek", "search")
        if is_chained(action):
            raise LanternError("peek_action looks one command ahead. Send a single command.")
        turn = self._engine.peek(action)
        self.simulated += 1
        return turn

    def valid_actions(self, resume: bool = False) -> ValidActions:
        self._require("valid_actions", "peek", "search")
        findings = self._findings_in_experiment() if resume else self._findings(harmless_only=False)
        effects = sorted(map(self._effect, findings.found), key=_promise)[:MAX_ACTIONS]
        return ValidActions(
            actions=tuple(effect.action for effect in effects),
            effects=tuple(effects),
            partial=findings.partial or len(effects) < len(findings.found),
        )

    def suggestions(self) -> tuple[str, ...]:
        if self.level == "none":
            return ()
        try:
            findings = self._findings(harmless_only=True)
        except ForkBugError:  # a story too odd for the search can still be played
            return ()
        harmless = (
            found.command
            for found in findings.found
            if found.gain >= 0
            and (found.gain or found.gained or not is_refusal(found.text))
            and not (found.moved or found.died or found.over or found.lost or found.destroyed)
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
    ) -> Route:
        self._require("rehearse", "search")
        self._engine.checked("")
        request = Request(
            moves=moves_left,
            effort=min(CALL_EFFORT, self._effort) if budget is None else budget * self._effort,
            seed=seed,
            visited=frozenset(self.atlas.places),
            ideas=self._commands_of(ideas),
            read_code=self.read_code,
            first=None if first is None else self._playable(first),
        )
        try:
            result = self._engine.run(partial(jobs.rehearse, request), _INTERRUPTED, report)
        finally:
            with suppress(LanternError):  # the work of a search that was stopped counts too
                self.simulated += self._engine.run(jobs.simulated)
        seen, steps = set(request.visited), []
        for point in result.route:
            new = point.room is not None and point.room not in seen
            seen.update(() if point.room is None else [point.room])
            steps.append(
                RouteStep(
                    action=point.command, score=point.score, location=point.room_name, new_room=new
                )
            )
        start = self._engine.turn.score or 0
        return Route(
            steps=tuple(steps),
            start_score=start,
            score=steps[-1].score if steps else start,
            new_rooms=len(seen) - len(request.visited),
            fatal=result.fatal,
            stuck_at=result.obstacles,
            simulated_commands=result.simulated,
            timed_out=result.timed_out,
            afterwards=tuple(
                RouteStep(action=point.command, score=point.score, location=point.room_name)
                for point in result.afterwards
            ),
            crashed=result.crashed,
            left_out=result.left_out,
            skills={name: (found, work) for name, found, work in result.tally},
        )

    def findings(self, room: str | None = None, report: Report | None = None) -> StudyFindings:
        found: StudyFindings = self._study("findings", _name(room), report)[0]
        opening = "" if room else f"{self._engine.opening.text}\n{found.opening}"
        extras = {
            "opening": clip(opening, _OPENING_CHARACTERS),
            "max_score": self._engine.max_score,
        }
        return found.model_copy(update=extras)

    def try_each(
        self, commands: Sequence[str], room: str | None = None, report: Report | None = None
    ) -> IdeaBatch:
        self._require("try_each", "search")
        self._engine.checked("")
        if not 0 < len(commands) <= MAX_IDEAS:
            raise LanternError(f"Send 1 to {MAX_IDEAS} commands.")
        ideas, problems = list[tuple[str, ...]](), []
        for idea in commands:
            try:
                ideas += self._commands_of([idea.lower()])
            except LanternError as error:
                problems.append(str(error))
        problem = f"Left out: {len(problems)}. {problems[0]}" if problems else ""
        if not ideas:
            raise LanternError(problem or "Send commands that are not blank.")
        answer, simulated = self._study("try_each", _name(room), report, tuple(ideas))
        batch: IdeaBatch = answer
        return batch.model_copy(update={"problem": problem, "simulated_commands": simulated})

    def experiment(
        self,
        commands: Sequence[str],
        room: str | None = None,
        carrying: Sequence[str] = (),
        resume: bool = False,
        report: Report | None = None,
    ) -> Experiment:
        self._require("experiment", "search")
        lines = [line for command in commands for line in split_idea(command) or [""]]
        if not 0 < len(lines) <= MAX_EXPERIMENT_COMMANDS or len(carrying) > MAX_CARRIED:
            raise LanternError(
                f"Send 1 to {MAX_EXPERIMENT_COMMANDS} commands, and at most {MAX_CARRIED} things "
                "to carry; resume goes on from where they end."
            )
        typed = tuple(map(self._engine.checked, lines))
        fair = tuple(line for line in typed if is_fair(line, awaiting_key=True, in_menu=True))
        skipped = "".join(_UNFAIR.format(line) for line in typed if line not in fair).strip()
        if not fair:
            raise LanternError(skipped)
        things = tuple(filter(None, map(_name, carrying)))
        asked = ExperimentRequest(fair, _name(room), things, resume)
        (result, news), simulated = self._study("experiment", asked, report)
        self.line = result.line
        done = as_experiment(result, news, {*self.atlas.places})
        extras = {"problem": f"{skipped} {done.problem}".strip(), "simulated_commands": simulated}
        return done.model_copy(update=extras)

    def take_line(self, commands: tuple[str, ...]) -> None:
        """Give the search a line that was played from the real position in the practice copy."""
        with suppress(LanternError):
            self._study("experiment", ExperimentRequest(commands, stops_at_failure=False))

    def _study(
        self,
        tool: str,
        subject: object,
        report: Report | None = None,
        ideas: tuple[tuple[str, ...], ...] = (),
    ) -> tuple[Any, int]:
        """An answer, and the commands simulated. It plans for the moves of the latest rehearsal."""
        self._require(tool, "search")
        self._engine.checked("")
        visited = frozenset(self.atlas.places)
        request = Request(USUAL_MOVES, self._effort, 0, visited, ideas, read_code=self.read_code)
        job = partial(jobs.study, tool, subject, request)
        answer, simulated = self._engine.run(job, _INTERRUPTED, report)
        self.simulated += simulated
        if isinstance(answer, str):
            raise LanternError(answer)
        return answer, simulated

    def _findings_in_experiment(self) -> Findings:
        self._require("valid_actions with resume", "search")
        findings = self._engine.run(jobs.valid_actions_in_experiment) or Findings((), True, 0)
        self.simulated += findings.simulated
        return findings

    def _require(self, tool: str, *levels: str) -> None:
        if self.level not in levels:
            raise LanternError(
                f"{tool} is not allowed at look-ahead {self.level}. "
                f"Use play_action, or start the server with LOOKAHEAD={levels[0]}."
            )

    def _commands_of(self, ideas: Sequence[str]) -> tuple[tuple[str, ...], ...]:
        split = [split_idea(idea) for idea in ideas]
        if len(split) > MAX_IDEAS:
            raise LanternError(f"Too many ideas. Send at most {MAX_IDEAS}.")
        if split and len(longest := max(split, key=len)) > MAX_IDEA_COMMANDS:
            raise LanternError(
                f"The idea that begins {longest[0][:40]!r} has {len(longest)} steps, and the most "
                f"is {MAX_IDEA_COMMANDS}. Leave out the walking, or send it to experiment."
            )
        return tuple(tuple(map(self._playable, parts)) for parts in split if parts)

    def _playable(self, command: str) -> str:
        line = self._engine.checked(command)
        if not is_fair(line, self._engine.turn.awaiting_key):
            raise LanternError(
                f"{line!r} cannot be part of a route. Give single commands that act in the story, "
                "with ';' between the commands of one idea."
            )
        return line

    def _findings(self, harmless_only: bool) -> Findings:
        turn = self._engine.turn
        if turn.game_over:
            return Findings((), partial=False, simulated=0)
        if harmless_only not in self._found or self._found[harmless_only][0] is not turn:
            findings = self._engine.run(partial(jobs.valid_actions, harmless_only))
            self.simulated += findings.simulated
            self._found[harmless_only] = turn, findings
        return self._found[harmless_only][1]

    def _effect(self, found: Finding) -> Effect:
        return Effect(
            action=found.command,
            text=found.text[:_EFFECT_CHARACTERS],
            score_change=found.gain,
            moved=found.moved,
            loc_id=found.room,
            new_room=found.room is not None and found.room not in self.atlas.places,
            died=found.died,
            game_over=found.over,
            gained=found.gained,
            lost=found.lost,
            destroyed=found.destroyed,
            changes=found.facts,
        )


def _name(text: str | None) -> str | None:
    return " ".join((text or "")[:200].split()) or None


def _promise(effect: Effect) -> tuple[bool, int, bool]:
    """Points first and deaths last; otherwise in the order of how commonly the verb helps."""
    return effect.died, -effect.score_change, bool(effect.lost)
