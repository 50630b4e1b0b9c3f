"""What a policy is given, and what it must do."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from pydantic import JsonValue

from lantern.agent.memory import RoomMemory
from lantern.agent.records import Decision, Step
from lantern.agent.tools import Tools, ToolSpec
from lantern.common.game_map import RoomMap
from lantern.llm.advisor import Advisor
from lantern.protocol import Status


@dataclass(frozen=True)
class Context:
    """What a policy is built with. It may call any tool that is not a move."""

    tools: Tools
    advisor: Advisor
    atlas: RoomMap
    memory: RoomMemory
    """The map, and what was tried in each room. Both are kept up to date for the policy."""
    seed: int
    rehearses: bool = False
    """The search finds a route for this run, so the policy need not look ahead itself."""
    is_alone: bool = False
    """The policy is to have no help from the explorer or the search."""


class Findings(NamedTuple):
    """What the search has found, worded by the server."""

    opening: str
    text: str


@dataclass(frozen=True)
class Turn:
    """The position to decide on. A policy that wraps another may add to it."""

    status: Status
    moves_left: int
    hints: tuple[str, ...] = ()
    """Sentences for the model's prompt."""
    tools: tuple[ToolSpec, ...] = ()
    """Tools that the agent itself provides, to be offered beside the server's."""
    findings: Findings | None = None
    """Set during a study, and None in play."""
    meanwhile: Callable[[], AbstractAsyncContextManager[None]] = nullcontext
    """Enter this while the model is asked, and call no tool inside it. The search uses the wait."""


class Policy(Protocol):
    """Picks the next move. Subclass it to inherit the two methods that do nothing."""

    async def decide(self, turn: Turn) -> Decision:
        """Say what to do next. It may be refused, so only `observe` tells what was done."""
        ...

    def observe(self, step: Step, status: Status) -> None:
        """Learn from a step, whoever chose it. `status` is the position now."""
        return

    def report(self) -> dict[str, JsonValue]:
        """Anything worth keeping in the run's summary."""
        return {}


def play(action: str, thought: str, by: str, **details: JsonValue) -> Decision:
    """The decision to play one command."""
    return Decision(thought=thought, arguments={"action": action}, by=by, details=details)
