"""The agent's side of MCP: the loop, its tool client, and the trace that it leaves."""
