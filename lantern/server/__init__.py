"""One playthrough, and the MCP tools that play it."""
