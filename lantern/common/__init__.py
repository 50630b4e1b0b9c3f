"""Small things that both the agent and the server need."""
