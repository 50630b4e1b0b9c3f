"""Lantern's MCP server: one text adventure, as tools.

Each tool answers with short text, and with the same facts as structured content. Add an
`@mcp.tool` here, and the ReAct model is offered it (docs/agent.md).
"""

from typing import Annotated

from lantern.common.envfile import shield_fastmcp

shield_fastmcp()

# ruff: noqa: E402
from fastmcp import Context, FastMCP
from pydantic import Field

from lantern import __version__
from lantern.common import study_wording
from lantern.server import wording
from lantern.server.answers import READS, REPLACES, WRITES, ToolResult, answer
from lantern.server.host import Host

host = Host()
"""`await host.use(job)` calls `job` with the game, a `Playthrough`: the practice copy while
that is open, else the real one. `host.search` is for a long job on the real game's search, and
`host.manage` for one on the `Session`, which holds the saves and may replace the game."""

mcp = FastMCP(
    "Lantern",
    instructions=wording.INSTRUCTIONS,
    version=__version__,
    lifespan=host.lifespan,
    middleware=host.middleware,
)

Command = Annotated[str, Field(description='One command, such as "north" or "take lamp".')]


@mcp.tool(annotations=WRITES)
async def play_action(action: Command) -> ToolResult:
    """Play one command in the game. Costs a move."""
    move = await host.use(lambda game: game.play(action))
    return answer(wording.move(move), move)


@mcp.tool(annotations=READS)
async def status(
    suggest: Annotated[
        bool, Field(description="False skips the suggestions, as look-ahead none does.")
    ] = True,
) -> ToolResult:
    """The room, score, inventory, and what has been tried here, as JSON."""
    state = await host.use(lambda game: game.status(suggest))
    return answer(state.model_dump_json(), state)


@mcp.tool(annotations=READS)
async def peek_action(action: Command) -> ToolResult:
    """See what a command would do, without playing it. Off at look-ahead none."""
    move = await host.use(lambda game: game.peek(action))
    return answer(wording.peek(move), move)


@mcp.tool(annotations=READS)
async def valid_actions(
    resume: Annotated[bool, Field(description="Where the last experiment ended.")] = False,
) -> ToolResult:
    """List commands that change something here, likeliest first. Off at look-ahead none."""
    valid = await host.use(lambda game: game.simulator.valid_actions(resume))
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
    kept = await host.use(lambda game: game.notebook.add(fact))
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
        float | None, Field(ge=0, le=1, description="Share of the effort; 0 only re-checks.")
    ] = None,
    seed: Annotated[int, Field(description="Seeds the search, not the game.")] = 0,
) -> ToolResult:
    """Search ahead, without playing, for the route to the most points and new rooms.

    With no budget it takes under a minute, and each call searches on from the last. A full budget
    takes minutes: if the call times out, send the same one again. Off below look-ahead search.
    """
    asked = (moves_left, ideas, first, budget, seed)
    route = await host.search(
        context, asked, lambda game, report: game.simulator.rehearse(*asked, report)
    )
    return answer(wording.route(route), route)


@mcp.tool(annotations=READS)
async def findings(
    context: Context,
    room: Annotated[str | None, Field(description="A room's name; default: an overview.")] = None,
) -> ToolResult:
    """What the search has found. With a room: its description, things and what was said there.

    With no room: the opening, the best route, the rooms, the open obstacles and the texts. Off
    below look-ahead search.
    """
    found = await host.search(
        context, ("findings", room), lambda game, report: game.simulator.findings(room, report)
    )
    return answer(study_wording.findings(found), found)


@mcp.tool(annotations=READS)
async def try_each(
    context: Context,
    commands: Annotated[tuple[str, ...], Field(description="Up to 50, in no order.")],
    room: Annotated[str | None, Field(description="Default: wherever they apply.")] = None,
) -> ToolResult:
    """Try up to 50 separate ideas, at no cost in moves; ";" joins the steps of one. Each is tried
    wherever it applies, with what it names fetched, and is tried again as the world changes.

    The next rehearse takes in what they reached. Takes a few seconds. Off below look-ahead search.
    """
    asked = (commands, room)
    batch = await host.search(
        context, asked, lambda game, report: game.simulator.try_each(*asked, report)
    )
    return answer(study_wording.ideas(batch), batch)


@mcp.tool(annotations=READS)
async def experiment(
    context: Context,
    commands: Annotated[tuple[str, ...], Field(description="Up to 20, played in order.")],
    room: Annotated[str | None, Field(description="Default: the real position.")] = None,
    carrying: Annotated[tuple[str, ...], Field(description="Things to fetch first.")] = (),
    resume: Annotated[bool, Field(description="Start where the last one ended.")] = False,
) -> ToolResult:
    """Play up to 20 commands in order, at no cost in moves; "go to ROOM" is one. It starts in
    `room`, with what has been achieved and the things in `carrying`; or with `resume`, where the
    last experiment ended; or else at the real position. It stops if a walk or a take fails.

    The next rehearse takes in what it reached. Takes a few seconds. Off below look-ahead search.
    """
    asked = (commands, room, carrying, resume)
    done = await host.search(
        context, asked, lambda game, report: game.simulator.experiment(*asked, report)
    )
    return answer(study_wording.experiment(done), done)


@mcp.tool(annotations=WRITES)
async def begin_practice() -> ToolResult:
    """Open a practice copy of the game. Until end_practice every tool answers for the copy, and
    moves are free.

    Off below look-ahead search.
    """
    now = await host.manage(lambda session: session.begin_practice())
    return answer(wording.practice(now), now)


@mcp.tool(annotations=WRITES)
async def end_practice() -> ToolResult:
    """Go back to the real game. The search keeps what was played in the practice copy."""
    now = await host.manage(lambda session: session.end_practice())
    return answer(wording.practice(now), now)


# For people. Lantern's agents never call these: `lantern.agent.rules.NOT_FOR_AGENTS`.


@mcp.tool(annotations=REPLACES)
async def new_game(
    game: Annotated[str | None, Field(description="A name or title; default: the same.")] = None,
    seed: Annotated[int | None, Field(description="Seeds the game's dice.")] = None,
) -> ToolResult:
    """Abandon this game and start a story from its beginning."""
    opening = await host.manage(lambda session: session.start(game, seed))
    return answer(wording.move(opening), opening)


@mcp.tool(annotations=READS)
async def list_games() -> ToolResult:
    """The stories that are here or can be fetched, with their titles and saves."""
    listed = await host.manage(lambda session: session.list_games())
    return answer(wording.games(listed), listed)


@mcp.tool(annotations=REPLACES)
async def save_game(
    name: Annotated[str, Field(description="Replaces this story's save of that name.")] = "quick",
) -> ToolResult:
    """Save the game, the map and the notes. Costs no move. To restore needs look-ahead search."""
    save = await host.manage(lambda session: session.save(name))
    return answer(wording.saved(save), save)


@mcp.tool(annotations=REPLACES)
async def restore_game(
    name: Annotated[str | None, Field(description="A save's name; default: the latest.")] = None,
    game: Annotated[str | None, Field(description="Its story, if several have one.")] = None,
) -> ToolResult:
    """Leave this game for a saved one. Off below look-ahead search, except for an autosave."""
    now = await host.manage(lambda session: session.restore(name, game))
    return answer(wording.resumed(now), now)


@mcp.tool(annotations=REPLACES)
async def undo(
    moves: Annotated[int, Field(ge=1, description="How many moves to take back.")] = 1,
) -> ToolResult:
    """Take back moves, after a death too. The notes are kept. Off below look-ahead search."""
    now = await host.manage(lambda session: session.undo(moves))
    return answer(wording.resumed(now), now)


@mcp.tool(annotations=READS)
async def hint(
    level: Annotated[
        int, Field(ge=1, le=3, description="1: where to look; 2: at what; 3: the next command.")
    ] = 1,
) -> ToolResult:
    """A hint from a verified route, within 10 seconds. Off below look-ahead search."""
    given = await host.hint(level)
    return answer(wording.hint(given), given)


@mcp.resource("lantern://transcript", mime_type="text/plain")
async def transcript() -> str:
    """Every command and reply of this game."""
    return await host.use(lambda game: wording.transcript(game.engine.opening.text, game.played))


@mcp.resource("lantern://map", name="map", mime_type="text/plain")
async def game_map() -> str:
    """The rooms seen and the exits walked."""
    return await host.use(lambda game: wording.game_map(game.atlas.as_map()))


@mcp.prompt
def fellow_player() -> str:
    """Play a story together, with no spoilers."""
    return wording.FELLOW_PLAYER


if __name__ == "__main__":
    mcp.run(show_banner=False, log_level="CRITICAL")
