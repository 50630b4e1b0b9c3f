"""The agent's side of MCP: the episode, its tool client, and the trace that it leaves."""
