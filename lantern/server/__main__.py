"""`python -m lantern.server`: the tools over stdio, with settings from the environment."""

from lantern.common.envfile import shield_fastmcp

shield_fastmcp()

from lantern.server.tools import create_server  # noqa: E402

create_server().run(show_banner=False, log_level="CRITICAL")
