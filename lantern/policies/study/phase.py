"""Runs a model policy in copies of the game: each move that it asks for becomes an experiment."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace

from pydantic import JsonValue

from lantern.agent.policy import Context, Policy, Turn
from lantern.agent.records import Decision, Step
from lantern.agent.rules import vet
from lantern.agent.tools import ToolRefused
from lantern.common.game_commands import normalise
from lantern.llm.model import ModelUnavailable
from lantern.policies.study.practice import PracticeGame
from lantern.policies.toolbox import FINISH_STUDY
from lantern.protocol import Status
from lantern.study_protocol import Experiment, StudyFindings

MAX_FAILURES = 8
"""Replies in a row that lead to no experiment or look-up, after which the study ends."""
MAX_STEPS = 5000
"""For a model with no cap on its calls."""

PRACTICE = "This is a practice game in a copy. The best game found is then played for real."
UNDONE = "That ended the game, so it has been taken back. Do something else."
MORE_ROOMS = "The search has since found more rooms: {rooms}. Study them, or finish again."
_SAID_SO = "the model said so"


class Study:
    """Gives the study's next step, until it is over."""

    def __init__(self, context: Context, build: Callable[[Context], Policy]) -> None:
        self._advisor, self._atlas = context.advisor, deepcopy(context.atlas)
        self._context = replace(context, tools=context.tools.in_experiment(), atlas=self._atlas)
        self._build = build
        self._policy: Policy | None = None
        self._practice: PracticeGame | None = None
        self._is_move = self._was_undone = self._has_only_moved = False
        self._steps = self._failures = self._experiments = 0
        self._ending = ""
        self._news = ""
        self.has_news = False
        self.best_score: int | None = None
        self.reasons: dict[tuple[str, str], Decision] = {}
        """By room and command, the model's step that first played it to some effect."""

    async def decide(self, turn: Turn, best_score: int) -> Decision | None:
        """None once the study is over."""
        self.best_score = max(best_score, self.best_score or best_score)
        if self._policy is None or self._practice is None:
            self._atlas.arrive(turn.status.loc_id, turn.status.location, turn.status.description)
            self._policy = self._build(self._context)
            self._practice = PracticeGame(self._atlas, turn.status)
        status = self._practice.status.model_copy(update={"notes": turn.status.notes})
        moves_left = turn.moves_left - (status.moves - turn.status.moves)
        self._ending = self._ending or self._why_over(turn.status, moves_left)
        if self._ending:
            return None
        hints = (PRACTICE, UNDONE) if self._was_undone else (PRACTICE,)
        news, self._news = self._news, ""
        try:
            decision = await self._policy.decide(Turn(status, max(1, moves_left), hints, news))
        except ModelUnavailable:
            self._ending = f"the model is {self._advisor.state}"
            return None
        return self._in_copy(vet(decision, status)).model_copy(update={"phase": "study"})

    def observe(self, step: Step) -> None:
        assert self._policy and self._practice
        self._steps += 1
        self._failures = self._failures + 1 if step.refusal else 0
        if step.tool == FINISH_STUDY.name:
            self._ending = _SAID_SO
        if (experiment := step.experiment) is None:
            self._policy.observe(step, self._practice.status)
            return
        self._take_in(step, experiment)
        moves = self._practice.follow(experiment)
        self._was_undone = bool(moves) and moves[-1].game_over
        if self._is_move and moves:
            move = moves[0]
            if self._was_undone:
                there = experiment.end.model_dump(include={"loc_id", "location", "score"})
                move = move.model_copy(update={**there, "moved": False, "failed": True})
            played = {"tool": "play_action", "arguments": {"action": move.action}, "move": move}
            step = step.model_copy(update={**played, "experiment": None})
        elif self._is_move:
            step = step.model_copy(update={"refusal": experiment.problem, "experiment": None})
        self._policy.observe(step, self._practice.status)

    async def rooms_found(self) -> list[str]:
        """Those in the findings, if the model has finished with calls to spare."""
        if self._ending != _SAID_SO or not self._advisor.available:
            return []
        try:
            found = (await self._context.tools.call("findings")).read(StudyFindings)
        except ToolRefused:
            return []
        return [room.name for room in found.rooms]

    def resume(self, rooms: Sequence[str]) -> None:
        """Ask the model again, for rooms that it has not seen."""
        self._ending, self._news = "", MORE_ROOMS.format(rooms=", ".join(rooms[:12]))

    def report(self) -> dict[str, JsonValue]:
        own: JsonValue = {"experiments": self._experiments, "ended_because": self._ending}
        return {**(self._policy.report() if self._policy else {}), "study": own}

    def _why_over(self, real: Status, moves_left: int) -> str:
        if real.max_score is not None and (self.best_score or 0) >= real.max_score:
            return "the score is full"
        if not self._advisor.available or self._advisor.calls_left == 0:
            return "no model calls are left"
        if self._has_only_moved and moves_left <= 0:
            return "the practice game is out of moves"
        if self._failures >= MAX_FAILURES or self._steps >= MAX_STEPS:
            return "the model's replies led nowhere"
        return ""

    def _in_copy(self, decision: Decision) -> Decision:
        self._is_move = decision.action is not None
        if self._is_move:
            arguments = {"commands": [decision.action], "resume": True}
            return decision.model_copy(update={"tool": "experiment", "arguments": arguments})
        if decision.tool == FINISH_STUDY.name:
            return decision.model_copy(update={"answer": "The best route found is played next."})
        if decision.tool == "valid_actions":
            return decision.model_copy(update={"arguments": {"resume": True}})
        return decision

    def _take_in(self, step: Step, experiment: Experiment) -> None:
        self._has_only_moved = self._is_move and (self._has_only_moved or not self._experiments)
        self._experiments += 1
        self.has_news |= experiment.is_news or experiment.best_score > (self.best_score or 0)
        self.best_score = max(experiment.best_score, self.best_score or 0)
        room = experiment.start.location
        for trial in experiment.trials:
            key = room, normalise(trial.move.action)
            if trial.verdict not in ("nothing", "word not known", "died") or not trial.move.failed:
                self.reasons.setdefault(
                    key, Decision(thought=step.thought, by="model", goal=step.goal)
                )
            room = trial.move.location
