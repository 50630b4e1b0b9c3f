"""The study: before any move is spent, a model tries its ideas in copies of the game.

The server's tools do the trying and word their own answers. This file decides what is shown when,
keeps the search working while the model thinks, and ends the study.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from dataclasses import replace

from pydantic import JsonValue

from lantern.agent.episode import Builder, Episode
from lantern.agent.policy import Findings, Policy, Turn
from lantern.agent.records import Decision, Step
from lantern.agent.tools import ToolRefused
from lantern.common.game_commands import split_idea
from lantern.common.text import count
from lantern.llm.model import ModelUnavailable
from lantern.policies.route import RouteFollower
from lantern.policies.toolbox import FINISH_STUDY, commands_of
from lantern.protocol import Status

# Shares of the search's effort.
SHARE_BEFORE = 0.2
SHARE_PER_REPLY = 0.1
EXTRA_SHARE = 0.25
"""Spent at the end, on top of the whole effort, if the model has found something new."""

PATIENCE = 8
"""The study ends after this many replies in a row that find nothing new."""


class Study(Policy):
    """Shows a policy the search's findings, and lets it call `try_each` and `experiment`."""

    _policy: Policy

    def __init__(self, game: Episode, route: RouteFollower, build: Builder) -> None:
        route.first_share = SHARE_BEFORE
        self._game, self._route, self._build = game, route, build
        self._tools, self._advisor = game.context.tools, game.context.advisor
        self._ending, self._has_news = "", False
        self._fruitless = self._best_score = self._dearest_prompt = 0
        self._experiments = self._batches = self._moves = 0

    @asynccontextmanager
    async def begin(self) -> AsyncIterator[Episode]:
        """Yield the game in which the model studies. Afterwards, finish the search."""
        try:
            place = nullcontext(self._game) if self._game.is_over else self._game_to_study()
            async with place as game:
                self._policy = self._build(game.context)
                yield game
        except ModelUnavailable:
            self._ending = f"the model is {self._advisor.state}"
        share = min(1.0, self._route.unspent + (EXTRA_SHARE if self._has_news else 0))
        if not self._game.is_over:
            await self._route.search(share)

    def goes_on(self) -> bool:
        self._ending = self._ending or self._reason_to_end()
        return not self._ending

    async def decide(self, turn: Turn) -> Decision:
        turn = replace(
            turn,
            findings=await self._findings(),
            hints=(f"You have about {count(self._replies_left(), 'turn')} left to study.",),
            tools=(FINISH_STUDY,),
            meanwhile=self._search_meanwhile,
        )
        decision = await self._policy.decide(turn)
        changes: dict[str, object] = {"phase": "study"}
        if decision.tool == FINISH_STUDY.name:
            changes["answer"] = "The best route found is played next."
        elif decision.action is not None:  # a single move carries on from the last experiment
            start = "last" if self._experiments else "best"
            arguments = {"commands": [decision.action], "start": start}
            changes |= {"tool": "experiment", "arguments": arguments}
        return decision.model_copy(update=changes)

    def observe(self, step: Step, status: Status) -> None:
        best = max(self._best_score, self._route.promised_score)
        self._best_score = max(best, step.best_score or 0)
        is_news = step.is_news or self._best_score > best
        self._has_news |= is_news
        self._fruitless = 0 if is_news else self._fruitless + 1
        costs = (self._advisor.cost_of(call.prompt) for call in step.model_calls)
        self._dearest_prompt = max([self._dearest_prompt, *costs])
        if step.tool == FINISH_STUDY.name:
            self._ending = "the model said so"
        elif step.tool in ("try_each", "experiment") and not step.refusal:
            self._batches += step.tool == "try_each"
            self._experiments += step.tool == "experiment"
            for command in (part for idea in commands_of(step) for part in split_idea(idea)):
                self._route.credit(command, step)
        self._policy.observe(step, status)

    def report(self) -> dict[str, JsonValue]:
        own: JsonValue = {
            "experiments": self._experiments,
            "idea_batches": self._batches,
            "practice_moves": self._moves,
            "ended_because": self._ending,
        }
        return {"study": own}

    def _game_to_study(self) -> AbstractAsyncContextManager[Episode]:
        return nullcontext(self._game)

    async def _findings(self) -> Findings:
        try:
            answer = await self._tools.call("findings")
        except ToolRefused as error:
            return Findings("", str(error))
        return Findings(str(answer.field("opening") or ""), answer.text)

    @asynccontextmanager
    async def _search_meanwhile(self) -> AsyncIterator[None]:
        """Do a fixed amount of work and wait for it, so that the model's speed changes nothing."""
        share = min(SHARE_PER_REPLY, self._route.unspent)
        search = asyncio.ensure_future(self._route.search(share) if share else asyncio.sleep(0))
        try:
            yield
            await search
        except ModelUnavailable:
            await search
            raise
        finally:
            search.cancel()

    def _replies_left(self) -> int:
        """Estimate how many replies the budget allows. `cost_of` is about a third too high."""
        tokens_a_call = self._dearest_prompt * 3 // 4 or 6000
        return max(1, min(self._advisor.calls_left, self._advisor.tokens_left // tokens_a_call))

    def _reason_to_end(self) -> str:
        most = self._game.status.max_score
        if self._game.is_over:
            return "the game is over"
        if most is not None and max(self._best_score, self._route.promised_score) >= most:
            return "the score is full"
        if not self._advisor.available or self._advisor.calls_left == 0:
            return "no model calls are left"
        if self._advisor.tokens_left < 1.25 * self._dearest_prompt:  # the next may be longer
            return "too few tokens are left for another prompt"
        return "the model has stopped finding anything" if self._fruitless >= PATIENCE else ""


class PracticeGame(Study):
    """The study of a policy that can only play moves. It plays them in the practice copy."""

    _copy: Episode

    async def decide(self, turn: Turn) -> Decision:
        hint = "This is a practice game. A move that ends it is taken back."
        return await self._policy.decide(replace(turn, hints=(hint,)))

    def observe(self, step: Step, status: Status) -> None:
        super().observe(step, status)
        if move := step.move:
            self._moves, self._fruitless, self._has_news = self._moves + 1, 0, True
            self._best_score = max(move.score or 0, self._best_score)
            if move.won or self._copy.moves_left <= 0:
                self._ending = "the practice game is over"
            if move.won or not move.failed:
                self._route.credit(move.action, step)

    @asynccontextmanager
    async def _game_to_study(self) -> AsyncIterator[Episode]:
        try:
            status = (await self._tools.call("begin_practice")).read(Status)
            self._copy = self._game.for_practice(status)
            yield self._copy
        finally:
            with suppress(ToolRefused), self._game.uninterrupted():
                self._game.status = (await self._tools.call("end_practice")).read(Status)
