"""`lantern serve` as clients meet it, over stdio and HTTP."""

import asyncio
import http.client
import os
import re
import signal
import socket
import subprocess
import sys
import time
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import uvicorn
from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from fastmcp.exceptions import ToolError
from starlette.responses import PlainTextResponse

from lantern import Settings, create_server
from lantern.cli import main
from lantern.cli.serve import guarded
from lantern.common import graded_files
from lantern.settings import PROJECT_DIR

SERVE = ["-m", "lantern", "serve", "--lookahead", "peek"]


def children():
    """Without psutil, which the grader's environments lack."""
    listing = subprocess.Popen(["ps", "-A", "-o", "pid=,ppid="], stdout=subprocess.PIPE, text=True)
    rows = (map(int, line.split()) for line in listing.communicate()[0].splitlines())
    return {pid for pid, parent in rows if parent == os.getpid() and pid != listing.pid}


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


def test_a_local_pages_preflight_is_answered_and_a_container_is_told_of_host(url):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    page = {"Origin": "http://localhost:6274", "Access-Control-Request-Method": "POST"}
    connection.request("OPTIONS", "/mcp", None, page)
    with connection.getresponse() as answer:
        assert (answer.status, answer.read()) == (200, b"OK")
        assert answer.headers["Access-Control-Allow-Origin"] == page["Origin"]
    connection.request("POST", "/mcp", "{}", {"Host": "host.docker.internal:8000"})
    assert b"--host" in connection.getresponse().read()
    connection.close()


def test_an_address_that_names_a_player_never_reaches_the_shared_game(url):
    asyncio.run(call(f"{url}?Player=Zed", "play_action", action="say zed"))
    assert asyncio.run(call(f"{url}?player=zed", "memory"))["recent"][0]["action"] == "say zed"
    for query in ("name=zed", "player=", "player=zed&player=ann"):
        with pytest.raises(ToolError, match=r"\?player="):
            asyncio.run(call(f"{url}?{query}", "status"))


@pytest.mark.parametrize(
    ("origin", "status"),
    [(b"https://page.example", 403), (b"http://games.example:8000", 403), (None, 200)],
)
def test_a_server_open_to_a_network_refuses_other_sites_pages_too(origin, status):
    headers = [(b"host", b"games.example:8000"), *([(b"origin", origin)] if origin else [])]
    sent = []

    async def send(message):
        sent.append(message)

    app = guarded(PlainTextResponse("played"), local_only=False)
    asyncio.run(app({"type": "http", "method": "POST", "headers": headers}, None, send))
    assert sent[0]["status"] == status


@pytest.mark.slow
def test_each_named_player_has_a_game_within_the_cap_and_loses_nothing_when_idle(
    tmp_path, monkeypatch
):
    clock = SimpleNamespace(monotonic=time.monotonic)
    monkeypatch.setattr("lantern.server.lobby.time", clock)
    module = graded_files.load(graded_files.FOLDER / graded_files.SERVER, "own_server")
    settings = Settings(serve_max_games=2, saves_dir=tmp_path)
    module.host.configure(settings, autosave=True)

    @module.mcp.tool
    async def played() -> dict:
        """A tool of a student's own."""
        return await module.host.use(lambda game: {"all": [m.action for m in game.played]})

    async def test(url):
        ann, bob, cy = (f"{url}?player={name}" for name in ("Ann", "bob", "cy"))
        moves = {ann: "north", bob: "look", url: "wait"}
        await call(url, "inventory")
        shared = children()
        await asyncio.gather(*(call(at, "play_action", action=a) for at, a in moves.items()))
        with pytest.raises(ToolError, match="SERVE_MAX_GAMES"):
            await call(cy, "status")
        with pytest.raises(ToolError, match="a name of"):
            await call(f"{url}?player=../ann", "status")
        assert [await call(at, "played") for at in moves] == [{"all": [a]} for a in moves.values()]
        await call(ann, "save_game")
        with pytest.raises(ToolError, match="no save"):
            await call(bob, "restore_game", name="quick")

        clock.monotonic = lambda: time.monotonic() + 2 * settings.serve_idle_seconds
        while children() - shared:
            await asyncio.sleep(0.1)
        clock.monotonic = time.monotonic
        assert await call(cy, "played") == {"all": []}
        assert await call(ann.lower(), "played") == {"all": ["north"]}

    async def serve():
        with socket.create_server(("127.0.0.1", 0)) as listener:
            app = module.mcp.http_app(path="/mcp")
            server = uvicorn.Server(uvicorn.Config(app, log_level="critical", ws="none"))
            serving = asyncio.create_task(server.serve([listener]))
            try:
                await test(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp")
            finally:
                server.should_exit = True
                await serving

    asyncio.run(serve())


@pytest.mark.slow
def test_a_game_goes_on_after_the_server_is_killed(tmp_path, solution):
    async def transcript(client):
        return (await client.read_resource("lantern://transcript"))[0].text

    async def play(client, commands):
        for command in commands:
            await client.call_tool("play_action", {"action": command})
        return await transcript(client)

    async def before_the_kill(url):
        async with Client(url) as client:
            await play(client, solution[:6])

    async def after_it():
        settings = Settings(saves_dir=tmp_path, lookahead="none")
        async with Client(create_server(settings, autosave=True)) as client:
            assert "move 6" in (await client.call_tool("inventory")).content[1].text
            await client.call_tool("restore_game")
            broken = await play(client, solution[6:12])
            await client.call_tool("new_game")
            assert broken == await play(client, solution[:12])

    command = [sys.executable, *SERVE, "--port", "0"]
    environment = {**os.environ, "SAVES_DIR": str(tmp_path)}
    with subprocess.Popen(
        command, cwd=PROJECT_DIR, env=environment, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            greeting = next(line for line in server.stderr if line.startswith("Serving"))
            asyncio.run(before_the_kill(re.search(r"http://\S+", greeting)[0]))
        finally:
            server.kill()
    asyncio.run(after_it())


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
            for number, action in enumerate(solution):
                if number % 12 == 0:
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
