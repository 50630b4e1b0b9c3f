"""The course's way to start a run: `agent.py` plays on `mcp_server.py`, as under the grader."""

import sys

from lantern.cli import main

if __name__ == "__main__":
    sys.exit(main(["play", *sys.argv[1:]]))
