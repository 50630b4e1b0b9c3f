"""`python -m lantern.server`: the tools over stdio, with settings from the environment."""

from lantern.server.tools import create_server

create_server().run(show_banner=False, log_level="CRITICAL")
