"""Whole runs on the bundled story, through a real MCP client and the real emulator."""

import asyncio
import re
from typing import NamedTuple

from fastmcp import Client

from lantern import Header, Policy, Run, Settings, Step, Summary, create_server
from lantern.agent.policy import play


class PlayedRun(NamedTuple):
    header: Header
    steps: list[Step]
    summary: Summary

    @property
    def actions(self):
        return [step.move.action for step in self.steps if step.move]

    def prompts(self, role):
        """The user messages that went to the model in this role."""
        calls = (call for step in self.steps for call in step.model_calls)
        return [call.prompt.user for call in calls if call.role == role]


def run(settings=None, **options):
    """Play at look-ahead none, unless `settings` (a dict) says otherwise."""
    settings = Settings(**{"lookahead": "none", **(settings or {})})

    async def main():
        async with Client(create_server(settings)) as client:
            return await collect(Run(client, settings, **options))

    return asyncio.run(main())


async def collect(run):
    header, *steps, summary = [event async for event in run.events()]
    return PlayedRun(header, steps, summary)


def commands(*lines):
    """A policy that gives these commands, and then the last for ever."""

    class Commands(Policy):
        def __init__(self, context):
            self.left = list(lines)

        async def decide(self, turn):
            return play(self.left.pop(0) if len(self.left) > 1 else self.left[0], "", "test")

    return Commands


def section(prompt, title):
    """The body of one [TITLE] block of a prompt, or an empty string."""
    found = re.search(
        rf"^\[{title}\]\n(.*?)(?=\n\n\[[A-Z ]+\]\n"
        r"|\n\n(?:What do you|Which obstacle)|\n\n[^\n]*\Z)",
        prompt,
        re.M | re.S,
    )
    return found[1] if found else ""
