"""Run one submission the way that the course's grader does, and print the results as JSON.

python course_grader.py SUBMISSION GAME MAX_STEPS SEED...
"""

import asyncio
import dataclasses
import importlib.util
import json
import os
import sys
import types
from pathlib import Path

from fastmcp import Client
from fastmcp.client.transports import StdioTransport


def load_agent(submission):
    for name in ("evaluation", "games"):  # the grader's own packages
        sys.modules[name] = types.ModuleType(name)
    sys.path.insert(0, str(submission))
    spec = importlib.util.spec_from_file_location("student_agent", submission / "agent.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.StudentAgent


async def trial(submission, game, max_steps, seed):
    agent = load_agent(submission)()
    server = [str(submission / "mcp_server.py")]
    transport = StdioTransport(sys.executable, server, env={**os.environ, "GAME": game})
    async with Client(transport) as client:
        result = await agent.run(
            client=client, game=game, max_steps=max_steps, seed=seed, verbose=False
        )
    assert isinstance(result.locations_visited, set)
    return {**dataclasses.asdict(result), "locations_visited": sorted(result.locations_visited)}


async def main(submission, game, max_steps, *seeds):
    results = [await trial(Path(submission), game, int(max_steps), int(seed)) for seed in seeds]
    print(json.dumps({"lantern": sys.modules["lantern"].__file__, "results": results}))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
