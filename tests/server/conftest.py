"""A real MCP client of an in-process server, called without `await`."""

from contextlib import ExitStack

import pytest
from anyio.from_thread import start_blocking_portal
from fastmcp import Client

from lantern import Settings, create_server


class Caller:
    """`call("status")` gives the structured content, and all the text under `said`."""

    def __init__(self, portal, server):
        self.portal, self._stack = portal, ExitStack()
        self.client = self._stack.enter_context(portal.wrap_async_context_manager(Client(server)))

    def __call__(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        return {**result.structured_content, "said": "\n".join(b.text for b in result.content)}

    def play(self, *commands):
        """The last of the moves."""
        return [self("play_action", action=command) for command in commands][-1]

    def read(self, resource):
        return self.portal.call(self.client.read_resource, f"lantern://{resource}")[0].text

    def saves(self):
        """The moves of each save, by name."""
        games = self("list_games")["games"]
        return {save["name"]: save["moves"] for game in games for save in game["saves"]}

    def close(self):
        self._stack.close()


@pytest.fixture
def serve(tmp_path):
    """Start a server, or connect to the one given. All those of one test share their saves."""
    with start_blocking_portal() as portal, ExitStack() as stack:

        def start(server=None, autosave=False, for_player=False, **settings):
            chosen = {"saves_dir": tmp_path / "saves", "search_effort": 0.01, **settings}
            caller = Caller(
                portal,
                server
                or create_server(Settings(**chosen), autosave=autosave, for_player=for_player),
            )
            stack.callback(caller.close)
            return caller

        yield start
