"""Loading `agent.py` and `mcp_server.py`, which hold the only loop and the only tools.

In a checkout they lie beside the package, and the wheel holds them in `lantern/graded/`.
"""

import sys
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

AGENT, SERVER = ENTRY_POINTS = ("agent.py", "mcp_server.py")

_PACKAGE = Path(__file__).resolve().parent.parent
FOLDER = _PACKAGE / "graded" if (_PACKAGE / "graded").is_dir() else _PACKAGE.parent


def load(file: Path, name: str) -> ModuleType:
    """Run a file as a new module, as the course's grader does."""
    spec = spec_from_file_location(name, file)
    assert spec and spec.loader
    sys.modules[name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@cache
def agent_module() -> ModuleType:
    return load(FOLDER / AGENT, "lantern_agent")
