"""Text adventures as MCP tools, and an agent that plays through them.

The names in `__all__` are the public API (docs/api.md). Each is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lantern.agent.policy import Context, Policy, Turn
    from lantern.agent.records import Decision, Header, Step, Summary
    from lantern.agent.tools import Tools, connect
    from lantern.agent.trace import read_trace
    from lantern.errors import LanternError
    from lantern.llm.client import make_model
    from lantern.run import Run
    from lantern.server.tools import create_server
    from lantern.settings import Settings, load_settings

__version__ = "0.4.0"
__all__ = [
    "Context",
    "Decision",
    "Header",
    "LanternError",
    "Policy",
    "Run",
    "Settings",
    "Step",
    "Summary",
    "Tools",
    "Turn",
    "connect",
    "create_server",
    "load_settings",
    "make_model",
    "read_trace",
]

_NAMES_BY_MODULE = {
    "agent.policy": ["Context", "Policy", "Turn"],
    "agent.records": ["Decision", "Header", "Step", "Summary"],
    "agent.tools": ["Tools", "connect"],
    "agent.trace": ["read_trace"],
    "errors": ["LanternError"],
    "llm.client": ["make_model"],
    "run": ["Run"],
    "server.tools": ["create_server"],
    "settings": ["Settings", "load_settings"],
}


def __getattr__(name: str) -> object:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"lantern.{module}"), name)
    raise AttributeError(f"module 'lantern' has no attribute {name!r}")
