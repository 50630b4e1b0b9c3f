"""Lantern's MCP server: one text adventure, as tools.

Each tool answers with short text, and with the same facts as structured content. Add an
`@mcp.tool` here, and the ReAct model is offered it (docs/customising.md).
"""

from typing import Annotated

from lantern.common.envfile import shield_fastmcp

shield_fastmcp()

# ruff: noqa: E402
from fastmcp import Context, FastMCP
from pydantic import Field

from lantern import __version__
from lantern.protocol import Knowledge
from lantern.server import wording
from lantern.server.answers import READS, REPLACES, WRITES, ToolResult, answer, reporting
from lantern.server.host import Host
from lantern.server.tools import Command

host = Host()
"""`await host.use(job)` calls `job` with the game: a `lantern.server.playthrough.Playthrough`."""

mcp = FastMCP(
    "Lantern", instructions=wording.INSTRUCTIONS, version=__version__, lifespan=host.lifespan
)


@mcp.tool(annotations=WRITES)
async def play_action(action: Command) -> ToolResult:
    """Play one command in the game. Costs a move."""
    move = await host.use(lambda game: game.play(action))
    return answer(wording.move(move), move)


@mcp.tool(annotations=READS)
async def status(
    suggest: Annotated[bool, Field(description="False skips the suggestions.")] = True,
) -> ToolResult:
    """The room, score, inventory, and what has been tried here, as JSON."""
    state = await host.use(lambda game: game.status(suggest))
    return answer(state.model_dump_json(), state)


@mcp.tool(annotations=READS)
async def peek_action(action: Command) -> ToolResult:
    """See what a command would do, without playing it."""
    move = await host.use(lambda game: game.peek(action))
    return answer(wording.peek(move), move)


@mcp.tool(annotations=READS)
async def valid_actions() -> ToolResult:
    """List commands that change something here, one for each effect, likeliest first."""
    valid = await host.use(lambda game: game.foresight.valid_actions())
    return answer(wording.valid_actions(valid), valid)


@mcp.tool(annotations=READS)
async def get_map() -> ToolResult:
    """The rooms seen, the exits walked, and the exits not yet tried."""
    known = await host.use(lambda game: game.atlas.as_map())
    return answer(wording.game_map(known), known)


@mcp.tool(annotations=READS)
async def inventory() -> ToolResult:
    """What the player is carrying."""
    carried = await host.use(lambda game: game.inventory())
    return answer(wording.inventory(carried), carried)


@mcp.tool(annotations=READS)
async def memory(
    moves: Annotated[int, Field(ge=0, le=1000, description="How many moves to show.")] = 10,
) -> ToolResult:
    """The score, the room, the latest moves and the notes."""
    state = await host.use(lambda game: game.memory(moves))
    return answer(wording.memory(state), state)


@mcp.tool(annotations=WRITES)
async def add_knowledge(
    fact: Annotated[str, Field(description="One short fact worth remembering.")],
) -> ToolResult:
    """Keep a note for the rest of the game."""
    kept = await host.use(
        lambda game: Knowledge(added=game.notebook.add(fact), notes=game.notebook.notes)
    )
    return answer(wording.knowledge(kept), kept)


@mcp.tool(annotations=READS)
async def rehearse(
    context: Context,
    moves_left: Annotated[int, Field(ge=1, le=1000, description="The longest route.")] = 100,
    ideas: Annotated[
        tuple[str, ...], Field(description='Commands to try, such as "move rug; open hatch".')
    ] = (),
    first: Annotated[str | None, Field(description="A command to begin the route with.")] = None,
    budget: Annotated[
        float, Field(ge=0, le=1, description="Share of the effort; 0 only re-checks.")
    ] = 1.0,
    seed: Annotated[int, Field(description="Seeds the search, not the game.")] = 0,
) -> ToolResult:
    """Search ahead, without playing, for the route to the most points and new rooms."""
    async with reporting(context) as report:
        route = await host.use(
            lambda game: game.foresight.rehearse(moves_left, ideas, first, budget, seed, report),
            interruptible=True,
        )
    return answer(wording.route(route), route)


@mcp.tool(annotations=REPLACES)
async def new_game(
    game: Annotated[str | None, Field(description="A story's name; default: the same.")] = None,
    seed: Annotated[int | None, Field(description="Seeds the game's dice.")] = None,
) -> ToolResult:
    """Abandon this game and start a story from its beginning."""
    opening = (await host.start(game, seed)).latest
    return answer(wording.move(opening), opening)


if __name__ == "__main__":
    mcp.run(show_banner=False, log_level="CRITICAL")
