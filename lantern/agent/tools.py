"""The agent's side of MCP: starting a server, and calling its tools with a time limit."""

import os
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import anyio
from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from fastmcp.exceptions import ToolError
from pydantic import ValidationError

from lantern.agent.records import RehearsalRecord
from lantern.common import graded_files
from lantern.errors import LanternError
from lantern.protocol import Inventory, Memory, Move, Record, Route, Status, ValidActions
from lantern.settings import Settings

START_LIMIT = 120.0
SECRETS = ("HF_TOKEN", "LLM_API_KEY")
SILENCE_LIMIT = 300.0
"""Seconds that a call may go with neither an answer nor news of its progress."""

R = TypeVar("R", bound=Record)


class ToolRefused(LanternError):
    """The server declined a call. The game is as it was."""


class ServerLost(LanternError):
    """The server died, fell silent or made no sense. A move may have been played: never retry."""


class Progress(NamedTuple):
    """How far the search has got."""

    done: float
    total: float | None
    message: str


class ToolSpec(NamedTuple):
    """A tool as the server lists it."""

    name: str
    description: str
    schema: Mapping[str, Any]


class ToolAnswer(NamedTuple):
    """A tool's result: text for a model, and the same facts as data."""

    text: str
    data: object

    def field(self, name: str) -> Any:
        """One field of the data, or None if there is no such field."""
        return self.data.get(name) if isinstance(self.data, dict) else None

    def read(self, kind: type[R]) -> R:
        try:
            return kind.model_validate(self.data)
        except ValidationError:
            raise ServerLost(
                f"The server sent no {kind.__name__} record. Connect to Lantern's mcp_server.py."
            ) from None


class Tools:
    """A connected client, seen as a game."""

    def __init__(
        self,
        client: Client[Any],
        on_progress: Callable[[Progress], None] | None = None,
        silence_limit: float = SILENCE_LIMIT,
    ) -> None:
        self._client = client
        self._on_progress = on_progress
        self._silence_limit = silence_limit
        self._rehearsals: list[RehearsalRecord] = []

    async def listed(self) -> list[ToolSpec]:
        try:
            with anyio.fail_after(self._silence_limit):
                tools = [t.model_dump(by_alias=True) for t in await self._client.list_tools()]
        except Exception as error:  # each FastMCP version has its own class for a dead server
            raise ServerLost(f"The game server did not list its tools: {error!r}.") from error
        return [ToolSpec(t["name"], t["description"] or "", t["inputSchema"]) for t in tools]

    async def call(self, tool: str, arguments: Mapping[str, object] | None = None) -> ToolAnswer:
        """Call any tool by name."""

        async def progressed(progress: float, total: float | None, message: str | None) -> None:
            patience.deadline = anyio.current_time() + self._silence_limit
            if self._on_progress:
                self._on_progress(Progress(progress, total, message or ""))

        try:
            with anyio.fail_after(self._silence_limit) as patience:
                result = await self._client.call_tool(
                    tool, dict(arguments or {}), progress_handler=progressed
                )
        except ToolError as error:
            raise ToolRefused(str(error)) from None
        except TimeoutError:
            limit = f"{self._silence_limit:g} s"
            raise ServerLost(f"The game server did not answer {tool} within {limit}.") from None
        except Exception as error:  # each FastMCP version has its own class for a dead server
            raise ServerLost(f"The game server stopped during {tool}: {error!r}.") from error
        text = "\n".join(getattr(block, "text", "") for block in result.content)
        return ToolAnswer(text, result.structured_content)

    async def status(self, suggest: bool = True) -> Status:
        return (await self.call("status", {} if suggest else {"suggest": False})).read(Status)

    async def play_action(self, action: str) -> Move:
        """For a person's moves. A policy returns its move for the loop to play."""
        return (await self.call("play_action", {"action": action})).read(Move)

    async def peek_action(self, action: str) -> Move:
        return (await self.call("peek_action", {"action": action})).read(Move)

    async def try_peek(self, action: str) -> Move | None:
        """None if the server refuses, as it does a command that would break the story."""
        try:
            return await self.peek_action(action)
        except ToolRefused:
            return None

    async def valid_actions(self) -> ValidActions:
        return (await self.call("valid_actions")).read(ValidActions)

    async def inventory(self) -> Inventory:
        return (await self.call("inventory")).read(Inventory)

    async def latest_moves(self, count: int) -> tuple[Move, ...]:
        return (await self.call("memory", {"moves": count})).read(Memory).recent

    async def rehearse(
        self,
        moves_left: int,
        *,
        ideas: Sequence[str] = (),
        first: str | None = None,
        budget: float = 1.0,
        seed: int = 0,
    ) -> Route:
        arguments = {"moves_left": moves_left, "ideas": list(ideas), "budget": budget, "seed": seed}
        route = (await self.call("rehearse", {**arguments, "first": first})).read(Route)
        self._rehearsals.append(
            RehearsalRecord(
                budget=budget,
                ideas=tuple(ideas),
                first=first,
                score=route.score,
                moves=len(route.steps),
                new_rooms=route.new_rooms,
                simulated_commands=route.simulated_commands,
                timed_out=route.timed_out,
                left_out=route.left_out,
            )
        )
        return route

    def take_rehearsals(self) -> tuple[RehearsalRecord, ...]:
        """Return the records of the `rehearse` calls since this was last called."""
        rehearsals, self._rehearsals = tuple(self._rehearsals), []
        return rehearsals


@asynccontextmanager
async def connect(settings: Settings, script: Path | None = None) -> AsyncIterator[Client[Any]]:
    """Start `mcp_server.py`, or another script, and give a client. Leaving ends the process."""
    inherited = {name: value for name, value in os.environ.items() if name not in SECRETS}
    transport = StdioTransport(
        command=sys.executable,
        args=[str(script or graded_files.FOLDER / graded_files.SERVER)],
        env={**inherited, **settings.server_environment(), "FASTMCP_CHECK_FOR_UPDATES": "off"},
        keep_alive=False,
        log_file=sys.__stderr__,  # a notebook's sys.stderr is not a real file
    )
    async with AsyncExitStack() as stack:
        try:
            client = await stack.enter_async_context(Client(transport, init_timeout=START_LIMIT))
        except Exception as error:
            raise ServerLost(
                f"The game server did not start ({error}). Its own error is printed above."
            ) from error
        yield client
