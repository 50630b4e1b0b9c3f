"""Lantern's MCP server, where the course's grader and `fastmcp dev` look for it."""

from lantern.envfile import shield_fastmcp

shield_fastmcp()

from lantern.server.tools import create_server  # noqa: E402

mcp = create_server()

if __name__ == "__main__":
    mcp.run(show_banner=False, log_level="CRITICAL")
