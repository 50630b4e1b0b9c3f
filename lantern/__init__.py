"""Text adventures as MCP tools, and an agent that plays through them."""

__version__ = "0.1.0"
