"""Code that both the agent and the server use."""
