"""`lantern web`, which is also what app.py runs."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from lantern.errors import LanternError
from lantern.settings import load_settings, notices
from lantern.web.site import Site, owner_key


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--host", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, help="default: the first free one from 7860")
    parser.add_argument("--games-dir", help="a folder of story files")


def main(arguments: argparse.Namespace) -> int:
    settings = load_settings(games_dir=arguments.games_dir)
    if arguments.port is not None and not 0 < arguments.port < 2**16:
        raise LanternError(f"--port should be from 1 to 65535. It is {arguments.port}.")
    if find_spec("gradio") is None:
        raise LanternError("The web app needs Gradio. Run: pip install 'gradio>=6.34,<7'")
    for line in notices():
        print(line, file=sys.stderr)
    try:
        with _no_proxy():
            from lantern.web.page import launch  # Gradio is optional, and slow to import

            wait = launch(Site(settings, owner_key(settings)), arguments.host, arguments.port)
    except OSError as error:
        cause = error.strerror or "the port is in use, or the address is not this machine's"
        raise LanternError(
            f"Cannot serve the app: {cause}. Try another --port or --host."
        ) from None
    wait()
    return 0


@contextmanager
def _no_proxy() -> Iterator[None]:
    """As it starts, Gradio calls its own server, and would do so through any proxy that is set."""
    before = os.environ.get("no_proxy")
    os.environ["no_proxy"] = "*"
    try:
        yield
    finally:
        del os.environ["no_proxy"]
        os.environ.update({} if before is None else {"no_proxy": before})
