"""The least of MCP over a plain FrotzEnv. It starts a second sooner than a FastMCP server."""

import json
import os
import sys
import warnings
from pathlib import Path
from typing import Any

from jericho import FrotzEnv


def answer(game: FrotzEnv, method: str, params: dict[str, Any]) -> dict[str, object]:
    if method == "initialize":
        hello = {"capabilities": {"tools": {}}, "serverInfo": {"name": "cheap", "version": "1"}}
        return {"result": hello | {"protocolVersion": params["protocolVersion"]}}
    if method == "tools/list":
        return {"result": {"tools": [{"name": "play_action", "inputSchema": {"type": "object"}}]}}
    if method == "tools/call" and params["name"] == "play_action":
        text = game.step(params["arguments"]["action"])[0]
        return {"result": {"content": [{"type": "text", "text": text}]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


def main() -> None:
    warnings.simplefilter("ignore")
    story = next(Path(os.environ["GAMES_DIR"]).iterdir())
    game = FrotzEnv(str(story), int(os.environ["GAME_SEED"]))
    game.reset()
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            reply = answer(game, request["method"], request.get("params", {}))
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


if __name__ == "__main__":
    main()
