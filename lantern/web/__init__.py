"""The web app: watch the agent, play beside it, replay a trace."""
