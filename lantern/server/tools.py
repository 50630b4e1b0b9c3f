"""The MCP tools. Each answers with short text, and with the same facts as structured content."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastmcp import Context, FastMCP
from pydantic import Field

from lantern import __version__
from lantern.protocol import Knowledge, Record
from lantern.server import wording
from lantern.server.host import Host
from lantern.server.playthrough import Playthrough
from lantern.settings import Settings

try:
    from fastmcp.tools import ToolResult
except ImportError:  # FastMCP 2
    from fastmcp.tools.tool import ToolResult  # type: ignore[import-not-found,no-redef]

INSTRUCTIONS = """\
One text adventure is open. Call status to see where you are, then play_action with short \
commands such as "north", "take lamp" or "open door". Only play_action costs a move."""

_READS = {"readOnlyHint": True, "openWorldHint": False}
_WRITES = {"readOnlyHint": False, "destructiveHint": False, "openWorldHint": False}
_REPLACES = {"readOnlyHint": False, "destructiveHint": True}

Command = Annotated[str, Field(description='One command, such as "north" or "take lamp".')]


def create_server(settings: Settings | None = None) -> FastMCP:
    """A server for one game. With no settings, it reads them at the first call."""
    host = Host(settings)

    @asynccontextmanager
    async def lifespan(_: FastMCP) -> AsyncIterator[None]:
        try:
            yield
        finally:
            host.close()

    server = FastMCP("Lantern", instructions=INSTRUCTIONS, version=__version__, lifespan=lifespan)

    @server.tool(annotations=_WRITES)
    async def play_action(action: Command) -> ToolResult:
        """Play one command in the game. Costs a move."""
        move = await host.use(lambda game: game.play(action))
        return _answer(wording.move(move), move)

    @server.tool(annotations=_READS)
    async def status(
        suggest: Annotated[bool, Field(description="False skips the suggestions.")] = True,
    ) -> ToolResult:
        """The room, score, inventory, and what has been tried here, as JSON."""
        state = await host.use(lambda game: game.status(suggest))
        return _answer(state.model_dump_json(), state)

    @server.tool(annotations=_READS)
    async def peek_action(action: Command) -> ToolResult:
        """See what a command would do, without playing it."""
        move = await host.use(lambda game: game.peek(action))
        return _answer(wording.peek(move), move)

    @server.tool(annotations=_READS)
    async def valid_actions() -> ToolResult:
        """List commands that change something here, one for each effect, likeliest first."""
        valid = await host.use(lambda game: game.foresight.valid_actions())
        return _answer(wording.valid_actions(valid), valid)

    @server.tool(annotations=_READS)
    async def get_map() -> ToolResult:
        """The rooms seen, the exits walked, and the exits not yet tried."""
        known = await host.use(lambda game: game.atlas.as_map())
        return _answer(wording.game_map(known), known)

    @server.tool(annotations=_READS)
    async def inventory() -> ToolResult:
        """What the player is carrying."""
        carried = await host.use(Playthrough.inventory)
        return _answer(wording.inventory(carried), carried)

    @server.tool(annotations=_READS)
    async def memory() -> ToolResult:
        """The score, the room, the latest moves and the notes."""
        state = await host.use(Playthrough.memory)
        return _answer(wording.memory(state), state)

    @server.tool(annotations=_WRITES)
    async def add_knowledge(
        fact: Annotated[str, Field(description="One short fact worth remembering.")],
    ) -> ToolResult:
        """Keep a note for the rest of the game."""
        kept = await host.use(
            lambda game: Knowledge(added=game.notebook.add(fact), notes=game.notebook.notes)
        )
        return _answer(wording.knowledge(kept), kept)

    @server.tool(annotations=_READS)
    async def rehearse(
        context: Context,
        moves_left: Annotated[int, Field(ge=1, le=1000, description="The longest route.")] = 100,
        ideas: Annotated[
            tuple[str, ...], Field(description='Commands to try, such as "move rug; open hatch".')
        ] = (),
        first: Annotated[
            str | None, Field(description="A command to begin the route with.")
        ] = None,
        budget: Annotated[
            float, Field(ge=0, le=1, description="Share of the effort; 0 only re-checks.")
        ] = 1.0,
        seed: Annotated[int, Field(description="Seeds the search, not the game.")] = 0,
    ) -> ToolResult:
        """Search ahead, without playing, for the route to the most points and new rooms."""
        loop = asyncio.get_running_loop()
        updates: asyncio.Queue[tuple[float, str]] = asyncio.Queue()

        def report(fraction: float, message: str) -> None:
            loop.call_soon_threadsafe(updates.put_nowait, (fraction, message))

        async def relay() -> None:
            while True:
                fraction, message = await updates.get()
                await context.report_progress(fraction, 1.0, message)

        relaying = asyncio.create_task(relay())
        try:
            route = await host.use(
                lambda game: game.foresight.rehearse(
                    moves_left, ideas, first, budget, seed, report
                ),
                interruptible=True,
            )
        finally:
            relaying.cancel()
        return _answer(wording.route(route), route)

    @server.tool(annotations=_REPLACES)
    async def new_game(
        game: Annotated[str | None, Field(description="A story's name; default: the same.")] = None,
        seed: Annotated[int | None, Field(description="Seeds the game's dice.")] = None,
    ) -> ToolResult:
        """Abandon this game and start a story from its beginning."""
        opening = (await host.start(game, seed)).latest
        return _answer(wording.move(opening), opening)

    return server


def _answer(text: str, record: Record) -> ToolResult:
    return ToolResult(content=text, structured_content=record.model_dump(mode="json"))
