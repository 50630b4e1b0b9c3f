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
from lantern.study_protocol import Start

host = Host()
"""A tool reaches the game by passing a function to one of these methods of `host`.

`host.use` calls it with the game, a `Playthrough`, or with the practice copy if that is open.
`host.search` is for slow functions that use the search, which always belongs to the real game.
`host.manage` calls it with the `Session`, which holds the saves and can replace the game.
"""

mcp = FastMCP(
    "Lantern",
    instructions=wording.INSTRUCTIONS,
    version=__version__,
    lifespan=host.lifespan,
    middleware=host.middleware,
)

Note = Annotated[str, Field(description="The note, or some words that only this note contains.")]
Command = Annotated[str, Field(description='One command, such as "north" or "take lamp".')]


@mcp.tool(annotations=WRITES)
async def play_action(action: Command) -> ToolResult:
    """Play one command in the game. Costs a move."""
    move = await host.use(lambda game: game.play(action))
    return answer(wording.move(move), move)


@mcp.tool(annotations=WRITES)
async def go_to(
    room: Annotated[str, Field(description="The room's name, as get_map shows it.")],
    max_moves: Annotated[int, Field(ge=1, description="Stop after this many moves.")] = 100,
) -> ToolResult:
    """Walk to a room that you have visited. Each step is a move. Any surprise stops the walk."""
    walk = await host.use(lambda game: game.go_to(room, max_moves))
    return answer(wording.walk(walk), walk)


@mcp.tool(annotations=READS)
async def status(
    suggest: Annotated[
        bool, Field(description="Also suggest commands, unless this is a player's server.")
    ] = True,
) -> ToolResult:
    """Show the room, the score, the inventory and the untried exits."""
    state = await host.use(lambda game: game.status(suggest and not host.is_for_player))
    return answer(wording.status(state) if host.is_for_player else state.model_dump_json(), state)


@mcp.tool(annotations=READS)
async def peek_action(action: Command) -> ToolResult:
    """See what a command would do, without playing it. Needs look-ahead peek or search."""
    move = await host.use(lambda game: game.peek(action))
    return answer(wording.peek(move), move)


@mcp.tool(annotations=READS)
async def valid_actions(
    resume: Annotated[
        bool, Field(description="Look at the end of the last experiment, and not here.")
    ] = False,
) -> ToolResult:
    """List the commands that do something here. Needs look-ahead peek or search."""
    valid = await host.use(lambda game: game.simulator.valid_actions(resume))
    return answer(wording.valid_actions(valid), valid)


@mcp.tool(annotations=READS)
async def get_map() -> ToolResult:
    """List the rooms seen, the exits walked, and the exits not yet tried."""
    known = await host.use(lambda game: game.atlas.as_map())
    return answer(wording.game_map(known), known)


@mcp.tool(annotations=READS)
async def inventory() -> ToolResult:
    """List what the player is carrying."""
    carried = await host.use(lambda game: game.inventory())
    return answer(wording.inventory(carried), carried)


@mcp.tool(annotations=READS)
async def memory(
    moves: Annotated[int, Field(ge=1, le=1000, description="How many moves to show.")] = 10,
    search: Annotated[
        str, Field(max_length=200, description="Show only moves that contain all these words.")
    ] = "",
) -> ToolResult:
    """Show the score, the notes and the latest moves, or search the whole transcript."""
    state = await host.use(lambda game: game.memory(moves, search))
    return answer(wording.memory(state), state)


@mcp.tool(annotations=WRITES)
async def add_knowledge(
    fact: Annotated[str, Field(description="Something worth remembering.")],
) -> ToolResult:
    """Keep a note for the rest of the game."""
    kept = await host.use(lambda game: game.notebook.add(fact))
    return answer(wording.knowledge(kept), kept)


@mcp.tool(annotations=READS)
async def rehearse(
    context: Context,
    moves_left: Annotated[
        int, Field(ge=1, le=1000, description="The most moves that the route may take.")
    ] = 100,
    ideas: Annotated[
        tuple[str, ...], Field(description='Commands to try, such as "move rug; open hatch".')
    ] = (),
    first: Annotated[str | None, Field(description="A command to begin the route with.")] = None,
    budget: Annotated[
        float | None,
        Field(ge=0, le=1, description="The share of the effort; 0 only checks the route."),
    ] = None,
    seed: Annotated[int, Field(description="Seeds the search, not the game.")] = 0,
) -> ToolResult:
    """Search ahead, without playing, for the route to the most points and new rooms.

    With no budget it takes under a minute, and each call continues the same search. A full budget
    takes minutes. If the call times out, send the same one again. Needs look-ahead search.
    """
    asked = (moves_left, ideas, first, budget, seed)
    route = await host.search(
        context, asked, lambda game, report: game.simulator.rehearse(*asked, report)
    )
    return answer(wording.route(route), route)


@mcp.tool(annotations=READS)
async def findings(
    context: Context,
    room: Annotated[str | None, Field(description="One room to show in full.")] = None,
) -> ToolResult:
    """Show what the search has found: the best route, the map, and what the story has said in
    some rooms. Each call shows other rooms, and new ones come first. Needs look-ahead search.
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
    """Try up to 50 separate ideas, at no cost in moves, and see what the story says to each. Put
    ";" between the steps of one idea. The search takes each idea to where it applies, fetches
    what it names, and tries it again as the world changes. Needs look-ahead search.
    """
    asked = (commands, room)
    batch = await host.search(
        context, asked, lambda game, report: game.simulator.try_each(*asked, report)
    )
    return answer(study_wording.ideas(batch), batch)


@mcp.tool(annotations=READS)
async def experiment(
    context: Context,
    commands: Annotated[tuple[str, ...], Field(description="Up to 120, played in order.")],
    room: Annotated[str | None, Field(description="A room to walk to first.")] = None,
    carrying: Annotated[tuple[str, ...], Field(description="Things to fetch first.")] = (),
    start: Annotated[Start, Field(description="Where to start from.")] = "best",
    resume: Annotated[bool, Field(description='The same as start "last".')] = False,
) -> ToolResult:
    """Play a plan of up to 120 commands in order, at no cost in moves, and read the replies. The
    command "go to ROOM" walks to any room on the map. With start "best" it begins at the end of
    the best route, with "last" where the last experiment ended, and with "now" at the real
    position. It stops only at a death, or when a room or thing that it needs is missing. The
    search shortens whatever scores, and adds it to the route. Needs look-ahead search.
    """
    asked = (commands, room, carrying, "last" if resume else start)
    done = await host.search(
        context, asked, lambda game, report: game.simulator.experiment(*asked, report)
    )
    return answer(study_wording.experiment(done), done)


@mcp.tool(annotations=WRITES)
async def begin_practice() -> ToolResult:
    """Open a practice copy of the game, where moves are free. Every tool then uses the copy,
    until end_practice.

    Needs look-ahead search.
    """
    now = await host.manage(lambda session: session.begin_practice())
    return answer(wording.practice(now), now)


@mcp.tool(annotations=WRITES)
async def end_practice() -> ToolResult:
    """Go back to the real game. The search keeps what was played in the practice copy."""
    now = await host.manage(lambda session: session.end_practice())
    return answer(wording.practice(now), now)


# The tools below are for people. Lantern's agents never call them (see `NOT_FOR_AGENTS`).


@mcp.tool(annotations=REPLACES)
async def edit_note(
    note: Note, fact: Annotated[str, Field(description="The whole new text of the note.")]
) -> ToolResult:
    """Correct a note."""
    kept = await host.use(lambda game: game.notebook.replace(note, fact))
    return answer(wording.knowledge(kept), kept)


@mcp.tool(annotations=REPLACES)
async def delete_note(note: Note) -> ToolResult:
    """Delete a note."""
    kept = await host.use(lambda game: game.notebook.replace(note, None))
    return answer(wording.knowledge(kept), kept)


@mcp.tool(annotations=REPLACES)
async def new_game(
    game: Annotated[
        str | None, Field(description="A story's name or title, if not this story.")
    ] = None,
    seed: Annotated[int | None, Field(description="Seeds the game's random events.")] = None,
) -> ToolResult:
    """Abandon this game and start a story from its beginning."""
    opening = await host.manage(lambda session: session.start(game, seed))
    return answer(wording.move(opening), opening)


@mcp.tool(annotations=READS)
async def list_games() -> ToolResult:
    """List the stories that are here or can be fetched, with their titles and saves."""
    listed = await host.manage(lambda session: session.list_games())
    return answer(wording.games(listed), listed)


@mcp.tool(annotations=REPLACES)
async def save_game(
    name: Annotated[
        str, Field(description="The save's name, which replaces a save of that name.")
    ] = "quick",
) -> ToolResult:
    """Save the game, the map and the notes. Costs no move."""
    save = await host.manage(lambda session: session.save(name))
    return answer(wording.saved(save), save)


@mcp.tool(annotations=REPLACES)
async def restore_game(
    name: Annotated[
        str | None, Field(description="A save's name, or else the latest is used.")
    ] = None,
    game: Annotated[
        str | None, Field(description="The story, if several have a save of that name.")
    ] = None,
) -> ToolResult:
    """Go back to a saved game, keeping the notes and the map. At look-ahead none or peek, only an
    autosave can be restored.
    """
    now = await host.manage(lambda session: session.restore(name, game))
    return answer(wording.resumed(now), now)


@mcp.tool(annotations=REPLACES)
async def undo(
    moves: Annotated[int, Field(ge=1, description="How many moves to take back.")] = 1,
) -> ToolResult:
    """Take back moves, even a fatal one, keeping the notes and the map. Needs look-ahead search."""
    now = await host.manage(lambda session: session.undo(moves))
    return answer(wording.resumed(now), now)


@mcp.tool(annotations=READS)
async def hint(
    level: Annotated[
        int, Field(ge=1, le=3, description="1 names the room, 2 the thing, and 3 the command.")
    ] = 1,
) -> ToolResult:
    """Give a hint that spoils as little as it can. Takes up to 10 s. Needs look-ahead search."""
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
