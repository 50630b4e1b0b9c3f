"""The `lantern` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from lantern import __version__
from lantern.common.envfile import shield_fastmcp
from lantern.common.text import printable
from lantern.errors import LanternError

# Each module has add_arguments(parser) and main(arguments) -> int. Only the one used is imported.
COMMANDS = {
    "play": ("lantern.cli.play", "let the agent play a game"),
    "serve": ("lantern.cli.serve", "serve games to MCP clients, over stdio or HTTP"),
    "replay": ("lantern.cli.replay", "show a trace again and check it, or compare two"),
    "games": ("lantern.cli.games", "list the stories, or fetch some"),
    "survey": ("lantern.cli.survey", "open every story in a folder, and list what cannot be read"),
    "web": ("lantern.web.command", "watch, play and replay games in a browser"),
}
# These are functions of lantern.evaluator.command, which parse their own flags.
EVALUATOR_COMMANDS = {
    "evaluate": "play seeded trials of an agent or a model, and referee them",
    "compare": "measure two versions of an agent on the same games and seeds",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return the exit status."""
    shield_fastmcp()
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="lantern", description="Text adventures as MCP tools, and an agent that plays them."
    )
    parser.add_argument("--version", action="version", version=f"lantern {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    try:
        for name, purpose in EVALUATOR_COMMANDS.items():
            commands.add_parser(name, help=purpose)
            if words[:1] == [name]:
                return int(getattr(import_module("lantern.evaluator.command"), name)(words[1:]))
        for name, (path, purpose) in COMMANDS.items():
            command = commands.add_parser(name, help=purpose, description=purpose)
            if words[:1] == [name]:
                module = import_module(path)
                module.add_arguments(command)
                return int(module.main(command.parse_args(words[1:])) or 0)
        parser.parse_args(words)
        parser.print_help()
        return 2
    except LanternError as error:
        print(f"lantern: {printable(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as when piped into `head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
