"""The course's way to start a run: the same as `lantern play`."""

import sys

from lantern.cli import main

if __name__ == "__main__":
    sys.exit(main(["play", *sys.argv[1:]]))
