"""docs/tools.md agrees with the server, and the programs that it names can use the tools."""

import asyncio
import json
import re
import shutil
import subprocess
import sys

import pytest
from fastmcp import Client

from lantern import Settings, create_server
from lantern.common import game_commands as commands
from lantern.server import playthrough, saves, simulator, wording
from lantern.server.middleware import SEARCH_TOOLS
from lantern.settings import PROJECT_DIR

PAGE = (PROJECT_DIR / "docs" / "tools.md").read_text()
CHAT_PAGE = (PROJECT_DIR / "docs" / "chat.md").read_text()
DOCUMENTED = {
    name: (re.findall(r"\w+", arguments), read_only == "yes")
    for name, arguments, read_only in re.findall(r"(?m)^\| `(\w+)\((.*?)\)` \| (yes|no) ", PAGE)
}


def test_the_page_lists_the_servers_tools_arguments_and_hints():
    async def listed():
        async with Client(create_server(Settings())) as client:
            return [tool.model_dump(by_alias=True) for tool in await client.list_tools()]

    served = {
        tool["name"]: (list(tool["inputSchema"]["properties"]), tool["annotations"]["readOnlyHint"])
        for tool in asyncio.run(listed())
    }
    assert served == DOCUMENTED


def test_the_page_states_the_servers_limits():
    for limit in (
        f"{commands.MAX_WORDS} words and {commands.MAX_CHARACTERS} characters",
        f"| A note | {playthrough.MAX_NOTE_CHARACTERS} characters",
        f"| Notes | {playthrough.MAX_NOTES} |",
        f"| {simulator.MAX_IDEAS} ideas, of {simulator.MAX_IDEA_COMMANDS} commands each",
        f"| `experiment` | {simulator.MAX_EXPERIMENT_COMMANDS} commands",
        f"| {wording.MAX_MAP_ROOMS} rooms",
        f"| A save's name | {saves.MAX_NAME_CHARACTERS} characters",
        f"| Named saves | {saves.MAX_SAVES} ",
        f"| A save | {saves.MAX_SAVE_BYTES >> 20} MiB",
    ):
        assert limit in PAGE


@pytest.mark.slow
def test_fastmcp_inspect_finds_the_tools(tmp_path):
    inspect = [sys.executable, "-c", "from fastmcp.cli import app; app()", "inspect"]
    flags = [PROJECT_DIR / "mcp_server.py", "--format", "mcp", "-o", "report.json"]
    subprocess.run([*inspect, *flags], cwd=tmp_path, check=True)
    report = json.loads((tmp_path / "report.json").read_text())
    assert {tool["name"] for tool in report["tools"]} == set(DOCUMENTED)


@pytest.mark.slow
def test_the_inspector_plays_with_the_pages_configuration(tmp_path):
    if not shutil.which("mcp-inspector"):
        pytest.skip("needs mcp-inspector: npm install --global @modelcontextprotocol/inspector")
    configuration = re.search(r"(?s)```json\n(.*?)```", CHAT_PAGE)[1]
    (tmp_path / "mcp.json").write_text(configuration.replace("/path/to/lantern/.venv", sys.prefix))

    def inspector(method):
        command = f"mcp-inspector --cli --config mcp.json --server lantern --method {method}"
        return json.loads(subprocess.check_output(command.split(), cwd=tmp_path))

    names = {tool["name"] for tool in inspector("tools/list")["tools"]}
    assert names == set(DOCUMENTED) - SEARCH_TOOLS
    answer = inspector("tools/call --tool-name play_action --tool-arg action=north")
    assert answer["structuredContent"]["location"] == "Shingle Beach"
    assert answer["content"][0]["text"].endswith("[Score: 0 | Moves: 1]")
