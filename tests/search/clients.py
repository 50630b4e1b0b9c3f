"""Calling the search's tools through a real MCP client."""

import asyncio

from fastmcp import Client

from lantern.agent.tools import Tools
from lantern.protocol import Route
from lantern.server.tools import create_server
from lantern.settings import Settings
from lantern.study_protocol import Experiment, IdeaBatch
from tests.engine.stories import written_for_tests


def with_tools(job, search_effort=0.02, **settings):
    async def main():
        server = create_server(Settings(search_effort=search_effort, **settings))
        async with Client(server) as client:
            return await job(Tools(client))

    return asyncio.run(main())


def story_file(name, folder):
    path = folder / f"{name}.z5"
    path.write_bytes(written_for_tests(name).data)
    return str(path)


async def rehearse(tools, moves=100, budget=1, **arguments):
    asked = {"moves_left": moves, "budget": budget, **arguments}
    return (await tools.call("rehearse", asked)).read(Route)


async def experiment(tools, *commands, **arguments):
    return (await tools.call("experiment", {"commands": commands, **arguments})).read(Experiment)


async def try_each(tools, *commands, **arguments):
    return (await tools.call("try_each", {"commands": commands, **arguments})).read(IdeaBatch)


def actions(route):
    return [step.action for step in route.steps]
