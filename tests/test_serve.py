"""`lantern serve` as clients meet it, over stdio and HTTP."""

import asyncio
import http.client
import os
import re
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from fastmcp.exceptions import ToolError

from lantern.cli import main
from lantern.settings import PROJECT_DIR

SERVE = ["-m", "lantern", "serve", "--lookahead", "peek"]


@pytest.fixture(scope="module")
def url():
    """A server on a free port. Ctrl-C must end it quietly."""
    command = [sys.executable, *SERVE, "--port", "0"]
    with subprocess.Popen(command, cwd=PROJECT_DIR, stderr=subprocess.PIPE, text=True) as server:
        try:
            greeting = next((line for line in server.stderr if line.startswith("Serving")), "")
            assert "one game of 'skerry'" in greeting
            yield re.search(r"http://127\.0\.0\.1:\d+/mcp", greeting)[0]
            server.send_signal(signal.SIGINT)
            assert "Traceback" not in server.communicate(timeout=60)[1]
        finally:
            server.kill()


async def call(url, tool, **arguments):
    async with Client(url) as client:
        return (await client.call_tool(tool, arguments)).structured_content


def test_clients_over_http_share_one_game(url):
    asyncio.run(call(url, "new_game", game="skerry"))
    asyncio.run(call(url, "play_action", action="north"))
    status = asyncio.run(call(url, "status"))
    assert (status["location"], status["moves"]) == ("Shingle Beach", 1)
    assert status["lookahead"] == "peek"


def test_a_client_cannot_open_a_path(url, story_file):
    with pytest.raises(ToolError, match="not a path"):
        asyncio.run(call(url, "new_game", game=str(story_file)))


@pytest.mark.parametrize(
    ("headers", "refused"),
    [
        ({"Origin": "https://page.example"}, True),
        ({"Origin": "http://localhost.example"}, True),
        ({"Origin": "null"}, True),
        ({"Host": "page.example"}, True),
        ({"Origin": "http://localhost:6274"}, False),
    ],
)
def test_only_local_pages_are_answered(url, headers, refused):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    connection.request("POST", "/mcp", "{}", headers)
    assert (connection.getresponse().status == 403) == refused
    connection.close()


def test_what_stops_it_starting_is_one_line(url, capsys):
    for flags, cause in [
        (["--port", str(urlsplit(url).port)], "already in use"),
        (["--port", "99999"], "Choose another"),
        (["-g", "skery"], "Did you mean 'skerry'"),
    ]:
        assert main(["serve", *flags]) == 1
        (line,) = capsys.readouterr().err.splitlines()
        assert cause in line


def test_an_agent_written_for_the_courses_server_works_over_stdio(solution):
    """Such an agent knows four tools, reads only their text, and finds the score by pattern."""

    async def play():
        environment, folder = dict(os.environ), str(PROJECT_DIR)
        transport = StdioTransport(sys.executable, SERVE, environment, folder, keep_alive=False)
        async with Client(transport) as client:

            async def use(tool, **arguments):
                return (await client.call_tool(tool, arguments)).content[0].text

            names = {tool.name for tool in await client.list_tools()}
            assert {"play_action", "memory", "get_map", "inventory"} <= names
            assert (await use("play_action", action="look")).startswith("Jetty")
            scores = []
            for action in solution:
                assert "Jetty" in await use("get_map")
                assert "letter" in await use("inventory")
                assert re.search(r"Score: \d+", await use("memory"))
                reply = await use("play_action", action=action)
                scores.append(int(re.search(r"Score:\s*(\d+)", reply, re.IGNORECASE)[1]))
                if "GAME OVER" in reply:
                    break
            return scores

    scores = asyncio.run(play())
    assert (len(scores), scores[3], scores[-1]) == (len(solution), 5, 100)
