"""The study: a model policy plays and experiments in the server's practice copy."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace

from pydantic import JsonValue

from lantern.agent.episode import Builder, Episode
from lantern.agent.policy import Policy, Turn
from lantern.agent.records import Decision, Step
from lantern.agent.tools import ToolRefused
from lantern.common.game_commands import DIRECTION_WORDS, normalise, split_idea
from lantern.llm.model import ModelUnavailable
from lantern.policies.planner import ANYWHERE, RoutePlanner
from lantern.policies.toolbox import FINISH_STUDY
from lantern.protocol import Move, Status
from lantern.study_protocol import WORKED, Experiment, IdeaBatch, SearchNews, StudyFindings

MAX_FAILURES = 8
"""Replies in a row that lead to no experiment or look-up, after which the study ends."""
SEARCH_BUDGET = 1.0
"""The share of the search effort for the waits, and then for working the gains into the route."""
_ONE_WAIT, _ALL_WAITS = 0.04, 0.5
_PROMPT_GROWTH = 1.25

PRACTICE = "This is a practice game in a copy. The best game found is then played for real."
UNDONE = "That ended the game, so it has been taken back. Do something else."
MORE_ROOMS = "The search has since found more rooms: {rooms}. Study them, or finish again."
_SAID_SO = "the model said so"


class StudyPhase(Policy):
    """Lets the policy decide in the copy, says when to stop, and hands the planner the gains."""

    _copy: Episode
    _policy: Policy | None = None

    def __init__(self, game: Episode, planner: RoutePlanner, build: Builder) -> None:
        self._game, self._planner, self._build = game, planner, build
        self._tools, self._advisor = game.context.tools, game.context.advisor
        self._budget, self._surveyed, self._was_asked_again = SEARCH_BUDGET, 0, False
        self._failures = self._experiments = self._moves = self._best_score = 0
        self._batches = self._dearest_prompt = 0
        self._has_news = self._was_undone = self._has_tried = False
        self._ending = self._news = self._room = ""

    def is_needed(self) -> bool:
        """Whether there are points left to find, and calls to find them with."""
        self._ending = self._ending or self._why_over()
        return not (self._ending or self._game.is_over)

    @asynccontextmanager
    async def practice(self) -> AsyncIterator[Episode]:
        """While this is open every tool answers for the copy. Losing the model closes it."""
        try:
            status = (await self._tools.call("begin_practice")).read(Status)
            self._copy, self._room = self._game.for_practice(status), status.location
            self._surveyed = self._planner.simulated
            self._policy = self._build(self._copy.context)
            yield self._copy
        except ModelUnavailable:
            self._ending = f"the model is {self._advisor.state}"
        finally:
            with suppress(ToolRefused), self._game.uninterrupted():
                ended = await self._tools.call("end_practice")
                self._game.status = ended.read(Status)

    async def goes_on(self) -> bool:
        """A model that finishes early is asked once more, if routing then finds new rooms."""
        may_resume = self._has_news and not self._was_asked_again
        if self._ending == _SAID_SO and may_resume and self._advisor.available:
            seen = await self._rooms_found()
            self._budget, self._was_asked_again = self._budget / 2, True
            await self._planner.reroute(self._budget)
            if new := [room for room in await self._rooms_found() if room not in seen]:
                self._ending, self._news = "", MORE_ROOMS.format(rooms=", ".join(new[:12]))
        return self.is_needed()

    async def improve_route(self) -> None:
        """Work what the study found into the route, which only ever gains by it."""
        if self._has_news:
            await self._planner.reroute(self._budget)

    async def decide(self, turn: Turn) -> Decision:
        assert self._policy
        hints = (PRACTICE, UNDONE) if self._was_undone else (PRACTICE,)
        news, self._news = self._news, ""
        turn = replace(turn, hints=hints, digest=news, meanwhile=self._search_meanwhile)
        decision = await self._policy.decide(turn)
        if decision.tool == FINISH_STUDY.name:
            return decision.model_copy(update={"answer": "The best route found is played next."})
        return decision

    def observe(self, step: Step, status: Status) -> None:
        assert self._policy
        self._failures = self._failures + 1 if step.refusal else 0
        if step.tool == FINISH_STUDY.name:
            self._ending = _SAID_SO
        costs = (self._advisor.cost_of(call.prompt) for call in step.model_calls)
        self._dearest_prompt = max([self._dearest_prompt, *costs])
        if step.experiment:
            self._take_experiment(step, step.experiment)
        elif step.ideas:
            self._take_ideas(step, step.ideas)
        elif step.move:
            self._take_move(step, step.move)
        self._room = status.location
        self._policy.observe(step, status)

    def report(self) -> dict[str, JsonValue]:
        own: JsonValue = {
            "experiments": self._experiments,
            "idea_batches": self._batches,
            "practice_moves": self._moves,
            "ended_because": self._ending,
        }
        return {**(self._policy.report() if self._policy else {}), "study": own}

    @asynccontextmanager
    async def _search_meanwhile(self) -> AsyncIterator[None]:
        """A fixed amount of work, which is waited for: no result depends on the model's speed."""
        has_tried, self._has_tried = self._has_tried, False
        is_spent = self._planner.simulated > (1 + _ALL_WAITS) * self._surveyed
        if not has_tried or is_spent or self._budget <= SEARCH_BUDGET - _ALL_WAITS:
            yield
            return
        self._budget -= _ONE_WAIT
        search = asyncio.ensure_future(self._planner.reroute(_ONE_WAIT))
        try:
            yield
            await search
        except ModelUnavailable:
            await search
            raise
        finally:
            search.cancel()

    def _why_over(self) -> str:
        most = self._game.status.max_score
        if most is not None and max(self._best_score, self._planner.promised_score) >= most:
            return "the score is full"
        if not self._advisor.available or self._advisor.calls_left == 0:
            return "no model calls are left"
        if self._advisor.tokens_left < _PROMPT_GROWTH * self._dearest_prompt:
            return "too few tokens are left for another prompt"
        if self._moves and not (self._experiments or self._batches) and self._copy.moves_left <= 0:
            return "the practice game is out of moves"
        return "the model's replies led nowhere" if self._failures >= MAX_FAILURES else ""

    def _take_move(self, step: Step, move: Move) -> None:
        self._moves += 1
        self._has_news, self._was_undone = True, move.taken_back
        self._best_score = max(move.score or 0, self._best_score)
        if move.won:
            self._ending = "the practice game is won"
        if step.by == "model" and (move.won or not move.failed):
            self._planner.credit(self._room, move.action, step)

    def _take_experiment(self, step: Step, experiment: Experiment) -> None:
        self._experiments += 1
        self._take_news(experiment)
        self._was_undone = any(trial.move.game_over for trial in experiment.trials)
        room = experiment.start.location
        for trial in experiment.trials:
            is_walked_for_it = trial.move.moved and normalise(trial.command).startswith("go to")
            if (trial.verdict in WORKED or not trial.move.failed) and not is_walked_for_it:
                self._planner.credit(room, trial.move.action, step)
            room = trial.move.location

    def _take_ideas(self, step: Step, batch: IdeaBatch) -> None:
        """An idea may work anywhere, and later. Walking and waiting are no one's idea."""
        self._batches += 1
        self._take_news(batch)
        self._has_news = True
        for result in (*batch.results, *batch.earlier):
            for command in split_idea(result.typed):
                if normalise(command) not in (*DIRECTION_WORDS, "wait", "look"):
                    self._planner.credit(ANYWHERE, command, step)

    def _take_news(self, news: SearchNews) -> None:
        best = max(self._best_score, self._planner.promised_score)
        self._has_news |= news.is_news or news.best_score > best
        self._best_score, self._has_tried = max(news.best_score, best), True

    async def _rooms_found(self) -> list[str]:
        try:
            found = (await self._tools.call("findings")).read(StudyFindings)
        except ToolRefused:
            return []
        return [room.name for room in found.rooms]
